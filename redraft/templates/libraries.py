from redraft.templates.wording import Wording

LIBRARIES: dict[str, Wording] = {}
