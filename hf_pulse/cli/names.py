"""Names that `--help` shows, repeated here because their home imports torch. A test keeps them equal."""

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"
DTYPES = ("auto", "float32", "bfloat16", "float16", "int8")
