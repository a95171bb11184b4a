from redraft.templates.wording import Wording

POLYGLOT: dict[str, Wording] = {}
