"""A question, its choices and plan, amounts and dates, and reading an answer from a reply."""
