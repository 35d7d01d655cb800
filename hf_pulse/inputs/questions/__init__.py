"""A question as text: its chat, its choices, and the images, numbers and times that it names."""
