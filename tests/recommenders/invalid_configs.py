"""Config documents that are expensive to parse, or whose values are hard to quote in an error message."""

HEADER = b'algorithm = "most_recent"\n'
HEX_INTEGER = b"0x" + b"f" * 16_000
DOTTED_KEY = b"a." * 128 + b"a"

# Each name maps to a document and to text that its error message must contain.
INVALID_CONFIGS = {
    "dotted key of 6 KB": (HEADER + b"size" + b".a" * 3000 + b" = 1", "Line 2 of the config has 3,000 dots"),
    "dotted key of 16 KB": (b"algorithm" + b".a" * 8000 + b" = 1", "the limit is 128"),
    "dotted table name": (b"[" + b"a." * 8000 + b"a]", "8,000 dots"),
    "dotted key with U+2028": ('"\u2028".'.encode() * 2000 + b"a = 1", "2,000 dots"),
    "dotted keys at the limit": (
        HEADER + b"size = " + (b"{" + DOTTED_KEY + b" = [\n") * 40 + b"]}" * 40,
        "size cannot be {",
    ),
    "long key in a parser error": ((b"[" + b"a" * 8000 + b"]\n") * 2, "line 2"),
    "hex algorithm": (b"algorithm = " + HEX_INTEGER, "no algorithm an integer of 64,000 bits"),
    "hex integer": (HEADER + b"size = " + HEX_INTEGER, "size cannot be an integer of 64,000 bits"),
    "hex float": (HEADER + b"visit_gap_s = " + HEX_INTEGER, "visit_gap_s cannot be an integer of"),
    "hex in an array": (HEADER + b"size = [" + HEX_INTEGER + b"]", "size cannot be [an integer of"),
    "long decimal integer": (HEADER + b"size = " + b"9" * 16_000, "cannot be read"),
    "nested JSON": (b'{"algorithm": ' + b"[" * 500 + b"]" * 500 + b"}", "no algorithm [[[...]]]"),
    "deeply nested JSON": (b'{"algorithm": ' + b"[" * 8000 + b"]" * 8000 + b"}", "algorithm"),
    "NUL key": (b'{"algorithm": "random", "\\u0000": 1}', "\\x00"),
    "NUL value": (b'{"algorithm": "random", "seed": "\\u0000"}', "\\x00"),
    "surrogate key": (b'{"algorithm": "random", "\\ud800": 1}', "\\ud800"),
    "surrogate value": (b'{"algorithm": "reddit", "formula": "\\ud800"}', "\\ud800"),
    "surrogate algorithm": (b'{"algorithm": "\\ud800"}', "\\ud800"),
}
