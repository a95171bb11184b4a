from redraft.templates.wording import Wording

OWN: dict[str, Wording] = {}
