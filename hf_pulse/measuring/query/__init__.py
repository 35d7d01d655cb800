"""One `SELECT` over the table `files`, run by DuckDB. No model runs here."""
