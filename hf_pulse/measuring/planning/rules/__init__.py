"""The rules that turn tagged words into a plan, one file for each family of questions."""
