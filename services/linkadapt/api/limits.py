"""The stated limits. Past one comes a 413, 422 or 429, and nothing changes."""

MAX_BODY_BYTES = 4 * 2**20
MAX_IMPORT_BYTES = 128 * 2**20
MAX_ROWS = 10_000  # in each list of a /step
MAX_EXPLAINED_ROWS = 1000  # in a /step; explaining costs a hundred times what deciding does
MAX_NAME_LENGTH = 128  # of an agent, and of a UE
MAX_UES = 200_000  # per agent
MAX_TABLE_BYTES = 8 * 2**20
MAX_RECORD_BYTES = 64 * 2**10  # a UE's record and the memos of its open decisions, together
MAX_CQI_LEVELS = 1024
MAX_QUEUED_REQUESTS = 4096
MAX_QUEUED_ROWS = 200_000
MAX_BLOCKS = 1_000_000  # acks, or nacks, in one feedback
MAX_SNR_DB = 200.0
MAX_TIME_MS = 1e18
MAX_TB_BITS = 10_000_000

REMEMBERED_DECISIONS = 64  # per UE
