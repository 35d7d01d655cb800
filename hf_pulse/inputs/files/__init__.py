"""Files, folders and URLs as pictures, pages and frames, with their text and dates."""
