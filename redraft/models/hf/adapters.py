"""Puts a PEFT adapter on a model."""

import warnings
from typing import Any

from peft import PeftModel

from redraft.errors import InputError
from redraft.models.local_files import Source

_MISSING = ".*missing adapter keys"


def add_adapter(model: Any, adapter: Source, vocabulary: int) -> Any:
    # An adapter that was trained with new tokens brings larger embeddings.
    if vocabulary > model.get_input_embeddings().weight.shape[0]:
        model.resize_token_embeddings(vocabulary, mean_resizing=False)
    with warnings.catch_warnings():
        # PEFT only warns, and the base model's score would pass for the adapter's.
        warnings.filterwarnings("error", _MISSING)
        try:
            return PeftModel.from_pretrained(
                model, adapter.name, revision=adapter.commit, torch_device="cpu"
            )
        except UserWarning:
            raise InputError(f"{adapter.name} lacks weights for this model's layers") from None
