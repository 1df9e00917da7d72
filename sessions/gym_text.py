"""A Gymnasium space for any text. Its own `Text` holds only the characters that it lists."""

import multiprocessing
from collections.abc import Sequence
from typing import Any

from gymnasium.spaces import Text
from gymnasium.vector import utils

_SAMPLED = 20
_LENGTH_BYTES = 4


class AnyText(Text):
    def __init__(self, max_length: int) -> None:
        super().__init__(max_length, min_length=0)

    def contains(self, x: object) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        """A short word, unless the length is given."""
        if mask is None and probability is None:
            mask = _SAMPLED, None
        return super().sample(mask, probability)

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"AnyText({self.max_length})"


class _SharedTexts(Sequence[str]):
    """AsyncVectorEnv reads its shared memory once, and then copies what it read on every step.

    With `Text` that is a tuple, so every observation is the first, which is empty memory.
    """

    def __init__(self, slots: Sequence[Any]) -> None:
        self._slots = slots

    def __len__(self) -> int:
        return len(self._slots)

    def __getitem__(self, index: Any) -> Any:
        return tuple(map(_read, self._slots))[index]

    def __deepcopy__(self, memo: object) -> tuple[str, ...]:
        return tuple(map(_read, self._slots))


def _read(slot: Any) -> str:
    size = int.from_bytes(slot[:_LENGTH_BYTES])
    return bytes(slot[_LENGTH_BYTES : _LENGTH_BYTES + size]).decode(errors="surrogatepass")


@utils.create_shared_memory.register(AnyText)
def _create(space: AnyText, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return tuple(ctx.RawArray("c", _LENGTH_BYTES + 4 * space.max_length) for _ in range(n))


@utils.read_from_shared_memory.register(AnyText)
def _view(space: AnyText, shared_memory: Any, n: int = 1) -> Any:
    return _SharedTexts(shared_memory)


@utils.write_to_shared_memory.register(AnyText)
def _write(space: AnyText, index: int, value: str, shared_memory: Any) -> None:
    data = value.encode(errors="surrogatepass")
    shared_memory[index].raw = len(data).to_bytes(_LENGTH_BYTES) + data
