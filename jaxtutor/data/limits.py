"""The largest inputs that are read. Anything larger is refused before it fills the memory."""

MAX_ROWS = 250_000_000
MAX_CONCEPTS = 10_000  # the screen holds [C, C] matrices
MAX_CONCEPTS_PER_ANSWER = 64
MAX_ROW_BYTES = 4 << 20
MAX_WHOLE_FILE_BYTES = 2 << 30  # unpacked size of a file that cannot be streamed
MAX_FOLDER_FILES = 2_000_000
