from pathlib import Path

import pytest

from tipc_common.errors import InputError
from tipc_common.files import atomic
from tipc_common.files.versioned import parse_versioned
from tipc_common.files.yamlfile import read_yaml

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 39))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LAUGHS, "expands past"),
        ("a: &a [*a]", "contains itself"),
        ("a: " + "[" * 50_000, "nested deeper|nesting depth"),
        ("a: " + "x" * 2**20, "larger than"),
        ("a: 1\na: 2", "f.yml:2: the key a is given twice"),
        ("a:\n\tb: 1", "f.yml:2.*not tabs"),
        ("a: !!python/object/apply:os.getcwd []", "f.yml:1"),
        ("", "is empty"),
    ],
    ids=range(8),
)
def test_refused_yaml(content, cause):
    Path("f.yml").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_yaml(Path("f.yml"))


def test_scalars_stay_text():
    Path("f.yml").write_text("a: [007, no, 1.10]")
    assert read_yaml(Path("f.yml")).data == {"a": ["007", "no", "1.10"]}


def test_another_encoding_is_named_with_its_line():
    Path("f.yml").write_bytes("a: 1\nb: café".encode("cp1252"))
    with pytest.raises(InputError, match=r"f.yml:2: not UTF-8"):
        read_yaml(Path("f.yml"))


def test_a_failed_publication_changes_nothing(tmp_path):
    Path("a").write_text("old")
    with pytest.raises(OSError, match="full"), atomic.publishing(tmp_path, "group") as draft:
        (draft / "a").write_text("new")
        raise OSError("full")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_a_publication_cut_off_halfway_is_finished_by_the_reader(tmp_path):
    Path("a").write_text("new")
    Path("b").write_text("old")
    Path(".group.committed").mkdir()
    Path(".group.committed/b").write_text("new")
    atomic.finish_publishing(tmp_path, "group")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "new", "b": "new"}


def test_a_newer_format_is_refused():
    with pytest.raises(InputError, match="format 2; upgrade"):
        parse_versioned(b'{"format": 2}', 1, Path("f"))
