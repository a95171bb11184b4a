"""Keys and values of the rows in a batch, written in place.

A tensor is as long as its longest row, so only rows of about the same length share one.
"""

import torch

SHORT_ROW = 1024  # tokens; each further block takes rows up to four times as long as the last
_GROWTH = 256  # tokens


class Block:
    """Rows of about the same length, each in a lane. Lanes are filled from the first."""

    def __init__(self, longest: int, *, zeroed: bool) -> None:
        self.longest = longest
        self.slots: list[int] = []  # by lane
        # Keys, then values, for each layer in turn: [lane, head, position, feature].
        self.tensors: list[torch.Tensor] = []
        self._zeroed = zeroed

    def reserve(self, index: int, like: torch.Tensor, length: int) -> torch.Tensor:
        """Returns tensor `index`, large enough. `like` is [head, position, feature]."""
        old = self.tensors[index] if index < len(self.tensors) else None
        width = 0 if old is None else old.shape[2]
        rows = len(self.slots)
        if old is not None and width >= length and len(old) >= rows:
            return old
        if width < length:
            width = length + max(_GROWTH, length // 4)
        allocate = like.new_zeros if self._zeroed else like.new_empty
        lanes = 1 << (rows - 1).bit_length()  # the next power of two
        grown = allocate(lanes, like.shape[0], width, like.shape[2])
        if old is None:
            self.tensors.append(grown)
        else:
            kept = old[:rows]
            grown[: len(kept), :, : kept.shape[2]] = kept
            self.tensors[index] = grown
        return grown

    def remove(self, slot: int) -> None:
        """Removes a row, and moves the last one into its lane."""
        lane = self.slots.index(slot)
        last = self.slots.pop()
        if last != slot:
            self.slots[lane] = last
            for tensor in self.tensors:
                if len(self.slots) < len(tensor):  # else that row has written nothing yet
                    tensor[lane] = tensor[len(self.slots)]
        if not self.slots:
            self.tensors.clear()


class SlotCache:
    """The keys and values of each of a batch's slots, in whichever block fits its row."""

    def __init__(self, slots: int, *, decode_together: bool) -> None:
        self.slots = slots
        # One masked call for all rows suits a GPU, which is bound by the number of calls.
        # A CPU is bound by the keys that it reads, and does better with a call for each row.
        self.decode_together = decode_together
        self.lengths = [0] * slots  # positions that each slot holds
        self._blocks: dict[int, Block] = {}  # by the longest row that each takes
        self._block_of: dict[int, Block] = {}

    @property
    def size(self) -> int:
        return sum(tensor.nbytes for block in self._blocks.values() for tensor in block.tensors)

    def place(self, slot: int, length: int) -> Block:
        """Moves the slot's row, if need be, to a block that takes rows of that length."""
        if (block := self._block_of.get(slot)) and length <= block.longest:
            return block
        longest = SHORT_ROW
        while longest < length:
            longest *= 4
        if longest not in self._blocks:
            # A mask cannot hide a NaN.
            self._blocks[longest] = Block(longest, zeroed=self.decode_together)
        held = self.lengths[slot]
        states = self.release(slot)
        block = self._block_of[slot] = self._blocks[longest]
        block.slots.append(slot)
        self.write(slot, states, held)
        return block

    def release(self, slot: int) -> list[torch.Tensor]:
        """Empties the slot, and returns what it held."""
        held = self.lengths[slot]
        self.lengths[slot] = 0
        if not (block := self._block_of.pop(slot, None)):
            return []
        lane = block.slots.index(slot)
        states = [tensor[lane, :, :held].clone() for tensor in block.tensors] if held else []
        block.remove(slot)
        return states

    def write(self, slot: int, states: list[torch.Tensor], length: int) -> None:
        """Fills a slot, which must have been placed, with the first `length` positions."""
        block = self._block_of[slot]
        lane = block.slots.index(slot)
        for index, state in enumerate(states):
            block.reserve(index, state, length)[lane, :, :length] = state[:, :length]
        self.lengths[slot] = length
