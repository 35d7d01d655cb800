"""Where the model looked: recording, measures and the HTML report."""
