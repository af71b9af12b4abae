from collections.abc import Mapping, Sequence

from typing_extensions import TypedDict, final

VERSION: str
LEGACY: str
UNIFIED: str

@final
class _Told(TypedDict):
    json: str
    text: str
    passed: bool
    notes: list[str]
    program: bytes | None

def check(request: Mapping[str, object], keywords: Mapping[str, object]) -> _Told: ...
def command(words: Sequence[str]) -> int: ...
def inspect(model: bytes | str, ops: bool, keywords: Mapping[str, object]) -> _Told: ...
def migrate(request: Mapping[str, object], keywords: Mapping[str, object], verifying: Sequence[str]) -> _Told: ...
def verify(flags: Sequence[str]) -> _Told: ...
