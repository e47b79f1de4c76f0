import json

import pytest

from volcano_core.admission.documents import MAX_BYTES, read_documents
from volcano_core.admission.errors import Invalid

TEXT = "kind: Job\nnote: café\n"
JOB = {"kind": "Job", "note": "café"}

READ = {
    "YAML": (TEXT.encode(), [JOB]),
    "a byte order mark and CRLF": (TEXT.replace("\n", "\r\n").encode("utf-8-sig"), [JOB]),
    "UTF-16": (TEXT.encode("utf-16"), [JOB]),
    "UTF-16 with no mark": (TEXT.encode("utf-16-be"), [JOB]),
    "JSON with tabs and a mark": (json.dumps(JOB, indent="\t").encode("utf-8-sig"), [JOB]),
    "JSON's escapes and numbers": (b'{"a": "\\ud83c\\udf0b", "b": 1e3}', [{"a": "🌋", "b": 1000}]),
    "flow style": (b"{kind: Job}", [{"kind": "Job"}]),
    "several, some empty": (f"---\n{TEXT}---\n# nothing\n---\n{TEXT}---\n".encode(), [JOB, JOB]),
    "a List": (json.dumps({"kind": "List", "items": [JOB, JOB]}).encode(), [JOB, JOB]),
    "nothing": (b"", []),
    "dates and times stay text": (
        b"a: 2024-01-02\nb: 12:30\nc: =",
        [{"a": "2024-01-02", "b": "12:30", "c": "="}],
    ),
    "keys are text": (b"1: a\non: b", [{"1": "a", "on": "b"}]),
    "a mode in octal": (b"mode: 0644", [{"mode": 420}]),
    "merges, overridden and merged again": (
        b"a: &a {x: 1, y: 1}\nb: &b {<<: *a, y: 2}\nc: {<<: *b, z: 3}",
        [{"a": {"x": 1, "y": 1}, "b": {"x": 1, "y": 2}, "c": {"x": 1, "y": 2, "z": 3}}],
    ),
}


@pytest.mark.parametrize(("data", "expected"), READ.values(), ids=READ)
def test_read(data, expected):
    assert read_documents(data) == expected


def bomb(level):
    return "\n".join(
        ["a0: &a0 {k: v}", *(f"a{n}: &a{n} {level.replace('@', f'*a{n - 1}')}" for n in range(1, 40))]
    )


REFUSED = {
    "too large": ("#" * (MAX_BYTES + 1), "larger than 3 MiB"),
    "an alias bomb": (bomb("[@, @]"), "more than 200,000 values"),
    "a merge bomb": (bomb("{<<: [@, @]}"), "more than 200,000 values"),
    "a long string many times": (
        f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 100}]",
        "aliases make the input larger",
    ),
    "an alias inside its anchor": ("a: &a [*a]", "refers to nothing"),
    "deep YAML": ("a: " + "[" * 100_000, "nest"),
    "deep JSON": ("[" * 100_000, "nest"),
    "JSON just too deep": ('{"a":' * 70 + "1" + "}" * 70, "nested"),
    "too many documents": ("---\na: 1\n" * 1001, "more than 1000 documents"),
    "a syntax error": ("a: 1\n  b: 2", "at line 2"),
    "a no-break space": ("a:\xa01\nb: 2", "a plain space follows"),
    "a repeated key": ("a: 1\na: 2", "'a' is given twice"),
    "a repeated key in JSON": ('{"a": 1, "a": 2}', "'a' is given twice"),
    "a Python tag": ("a: !!python/name:os.getcwd", "not valid YAML"),
    "a wrong tag": ("a: !!bool maybe", "not valid YAML"),
    "a set": ("a: [!!set {b}]", "a[0]: has a YAML type"),
    "a list as a key": ("? [a]\n: 1", "not text"),
    "infinity": ("a: {b: .inf}", "a.b: is not a finite number"),
    "a huge number": (f"a: {10**30}", "a: is too large"),
    "a NUL": ('{"a": "\\u0000"}', "a: holds a NUL"),
    "half a surrogate pair": ('{"\\ud83c": 1}', "surrogate"),
    "plain text": ("hello", "must be an object"),
    "bytes that are no text": (b"a: \xff\xfe\xfd", "not text"),
}


@pytest.mark.parametrize(("data", "fragment"), REFUSED.values(), ids=REFUSED)
def test_refused(data, fragment):
    with pytest.raises(Invalid) as caught:
        read_documents(data if isinstance(data, bytes) else data.encode())
    assert fragment in str(caught.value)


def test_a_tab_is_named():
    with pytest.raises(Invalid, match=r"line 3: found '\\t'"):
        read_documents("\ufeffa: é😀\r\nb:\r\n\tc: 1".encode())


def test_aliases_do_not_share_an_object():
    [document] = read_documents(b"a: &a {x: 1}\nb: *a")
    assert document["a"] is not document["b"]


@pytest.mark.parametrize("text", [b"# A job.kind: Jobmetadata:  name: a", b"kind: Jobmetadata:  name: a"])
def test_yaml_that_curl_has_put_on_one_line_is_told_the_cause(text):
    with pytest.raises(Invalid, match="--data-binary"):
        read_documents(text)
