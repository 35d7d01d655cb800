"""Names that `--help` shows, repeated here because their home imports torch. A test keeps them equal."""

DTYPES = ("auto", "float32", "bfloat16", "float16", "int8")
