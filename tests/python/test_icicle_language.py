"""The language rule by rule, on one entity. Each line is a query, `==>`, and what it prints."""

import re

import pytest
from command import ROOT, blocks_of
from command import run as run_command

import icefold

FACTS = """entity,time,k,n,x,note,tombstone
a,2021-01-01,b,3,1.5,,false
a,2021-01-02 06:00:00,a,1,2.5,hi,false
a,2021-01-02 06:00:00,b,3,-1.0,,false
a,2021-01-09,c,5,5.0,yo,false
a,2021-01-10,,,,,true
"""


def lines(text):
    pairs = (line.split(" ==> ") for line in text.strip().splitlines())
    return [pytest.param(query.replace("⏎", "\n"), result, id=query) for query, result in pairs]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("facts") / "log.csv"
    path.write_text(FACTS)
    con = icefold.connect(cache=False)
    facts = con.read_csv(path).collect()

    def printed(body, snapshot="2021-01-09", **options):
        query = f"from log in {body}"
        table = con.icicle(query, {"log": facts}, snapshot=snapshot, form="text", **options)
        return "".join(table.to_pyarrow()["value"].to_pylist()) or "no row"

    return printed


VALUES = r"""
now ==> 2021-01-10 00:00:00
(now.year, now.month, now.day) ==> ((2021, 1), 10)
newest fields ==> { k = "c", n = 5, note = Some "yo", x = 5.0 }
{- a {- nested -} comment -} 1 -- and another ==> 1
(2016-12-31, 2016 - 12 - 31) ==> (2016-12-31 00:00:00, 1973)
(3e3, 4.4e-4, 1e-7, 15e20, 1e20, -0.0) ==> (((((3000.0, 0.00044), 1e-7), 1.5e21), 100000000000000000000.0), 0.0)
"é\u00e9\U0001F600\q\t\n\"\\" ==> "éé😀\\q\t\n\"\\"
let a' = 1; _b = 2 ~> a' + _b ==> 3
(-2 ^ 2, 2 ^ 3 ^ 2, 7 - 2 - 1, -abs 3) ==> (((4.0, 512.0), 4), -3)
True || False && False ==> True
1 < 2 == True ==> True
abs $ abs $ 1 - 3 ==> 2
get_or_else 1 $ Some 2 ==> 2
(filter n > 3 in count n, count n) ==> (1, 4)
filter n > 3 in count n, count n ==> (1, 1)
{ b = "x", a = { c = 1 } }.a.c ==> 1
(Some (Some 1), Some (-1), Some (1, 2), Some (Left 0.5)) ==> (((Some (Some 1), Some -1), Some (1, 2)), Some (Left 0.5))
((), map_create, latest 0 in time, None) ==> ((((), {}), []), None)
case (1, -2) of (0, _) then "a"; (_, -2) then "b"; _ then "c" ==> "b"
case { a = 1, b = Some 2 } of { {b = Some v} then v; {b = None} then 0 } ==> 2
case 2021-01-10 of 2021-01-10 then 1; _ then 0 ==> 1
case "b" of⏎  "a" then 1⏎  "b" then⏎    2⏎  _ then 3 ==> 2
case ExceptTombstone of ExceptTombstone then 1; _ then 0 ==> 1
let⏎  a = filter k == "b" in sum n⏎  b =⏎    sum n⏎in double a / double b ==> 0.5
(let a = 1 in a, let { b = 2; c = 3 } in b + c) ==> (1, 5)
let a = 1; a = a + 1 in a ==> 2
let (a, { b = c }, ()) = (1, { b = 2, d = 3 }, ()) in a + c ==> 3
let same v = v in (same 1, same "a") ==> (1, "a")
let big a = filter n > 3 in a in big (sum n) ==> 5
let a = sum n in filter n > 3 in a ==> 12
let a = sum n in 1 ==> 1
count n / count x ==> 1.0
fold s = 0 then s + x in s ==> 8.0
count () ==> 4
(None < Some 0, Left 9 < Right 0, False < True, "Z" < "a", (1, 2) < (1, 3)) ==> ((((True, True), True), True), True)
{ b = 1, a = 2 } < { b = 0, a = 3 } ==> True
(latest 2 in days time) < (latest 1 in days time) ==> True
(count note, filter note == None in count note) ==> (4, 2)
get None + 1 / 0 ==> Tombstone
1 / 0 + get None ==> NotANumber
False && get None ==> Tombstone
True || get None ==> Tombstone
(0, filter False in mean x) ==> no row
Some (1 / 0) ==> NotANumber
if 1 / 0 > 0 then 1 else 2 ==> NotANumber
if True then 1 else 1 / 0 ==> 1.0
let unused = 1 / 0 in 1 ==> 1
9223372036854775807 + 1 ==> NotANumber
sum (n * 1000000000000000000) ==> NotANumber
-(0 - 9223372036854775807 - 1) ==> NotANumber
1e308 * 10 ==> NotANumber
round 1e30 ==> NotANumber
log 0 ==> NotANumber
sqrt (-1) ==> NotANumber
latest 2 in 1 / (x + 1) ==> [ NotANumber, 0.16666666666666666 ]
latest 2 in 7 ==> [ 7, 7 ]
let earlier = days time in scan s = sum n in latest 2 in (earlier - days now, s) ==> [ (-8, 7), (-1, 12) ]
filter False in (count n, sum x, group k in 1, latest 2 in n, any True, all False) ==> (((((0, 0.0), {}), []), False), True)
filter let Some text = note in latest 9 in text ==> [ "hi", "yo" ]
filter let ("b", v) = (k, x) in sum v ==> 0.5
filter let 1 = get None in count time ==> 4
windowed 0 days in count time ==> 0
windowed 1 days in count time ==> 1
windowed between 1 days and 1 weeks in count time ==> 1
windowed between 8 days and 1 months in count time ==> 1
windowed 1 days in windowed 9 days in count time ==> 1
distinct k in sum x ==> 9.0
distinct (get note) in count time ==> Tombstone
group (get note) in count time ==> Tombstone
group k in if oldest k == "a" then 1 / 0 else get None ==> NotANumber
group (n > 1, note) in count n ==> { (False, Some "hi") -> 1, (True, None) -> 2, (True, Some "yo") -> 1 }
group k in latest 1 in x ==> { "a" -> [ 2.5 ], "b" -> [ -1.0 ], "c" -> [ 5.0 ] }
group k in scan s = sum n in max s ==> { "a" -> 1, "b" -> 6, "c" -> 5 }
group fold (key, v) = (group k in sum n) in fold1 first = key then first in first ==> "a"
group fold (_, v) = (group k in sum n) in group v > 1 in count v ==> { False -> 1, True -> 2 }
group fold (_, v) = map_insert 1 2 map_create in sum v ==> 2
sum (group fold (_, v) = map_insert k n map_create in sum (v * n)) ==> 44
array fold v = (latest 3 in n) in sum (box v) ==> 9
array fold v = keys (group (get note) in 0) in count v ==> Tombstone
fold a = 0 then a + n in fold b = 1 then b * n in (a, b) ==> (12, 45)
fold s = 0 then if n == 5 then 1 else s + 1 / (x - 2.5) in s ==> 1.0
fold1 s = 0 then if n == 5 then 1 else s + 1 / (x - 2.5) in s ==> NotANumber
filter False in fold s = 7 then s + n in s ==> 7
fold { lo = a, hi = b } = { lo = 9, hi = 0 } then { lo = if n < a then n else a, hi = b + n } in a + b ==> 13
scan c = count n in filter n == 5 in newest c ==> 4
scan m = (filter n == 5 in mean x) in latest 2 in m ==> [ Fold1NoValue, 5.0 ]
scan g = (group k in count k) in oldest g ==> { "b" -> 1 }
scan l = (latest 2 in n) in newest l ==> [ 3, 5 ]
(exp 0, sin 0, cos 0, tan 0, asin 0, acos 1) ==> (((((1.0, 0.0), 1.0), 0.0), 0.0), 0.0)
(atan 0, sinh 0, cosh 0, tanh 0, atan2 1 0 * 2 == pi) ==> ((((0.0, 0.0), 1.0), 0.0), True)
(floor (-1.5), ceil (-1.5), trunc (-1.5), round (-2.5), round 2.5, floor 3) ==> (((((-2, -1), -1), -3), 3), 3)
from_integer 3 / 2 ==> 1.5
(strlen "né😀", toupper "éb", tolower "ÉA") ==> ((3, "ÉB"), "éa")
(grepl "b+c{2,3}" "abbccd", grepl "^a" "a", grepl "^a" "^a", grepl "[^a]|(x)" "a") ==> (((True, False), True), False)
(days 1970-01-01, seconds 1600-03-02) ==> (135080, 86400)
(days_between (min time) now, seconds_between (min time) (min_by n time)) ==> (9, 108000)
(year_of now, month_of now, day_of now) ==> ((2021, 1), 10)
(seq 1 "a", box (Right 1)) ==> ("a", 1)
seq (get None) 1 ==> Tombstone
box (Left ExceptCannotCompute) ==> CannotCompute
let a = latest 9 in n in (length a, sort a, index a 1) ==> ((4, [ 1, 3, 3, 5 ]), 1)
index (latest 9 in n) 4 ==> IndexOutOfBounds
index (latest 9 in n) (-1) ==> IndexOutOfBounds
let g = group k in sum n in (keys g, vals g) ==> ([ "a", "b", "c" ], [ 1, 6, 5 ])
let g = group k in sum n in (map_lookup "b" g, map_lookup "z" g) ==> (Some 6, None)
map_insert "b" 0 (map_delete "a" (map_delete "z" (group k in sum n))) ==> { "b" -> 0, "c" -> 5 }
fold m = map_create then map_update_add k n m in m ==> { "a" -> 1, "b" -> 6, "c" -> 5 }
latest 2 in (variance n, covariance n x, gradient x n, intercept x n) ==> (((2.0, 6.0), 3.0), -10.0)
latest 2 in round (correlation n x * 1000) ==> 1000
latest 1 in sd n ==> NotANumber
filter False in sd n ==> no row
(min k, max note, min_by n x, max_by (n == 3) x) ==> ((("a", Some "yo"), 2.5), 1.5)
windowed between 1 weeks and 8 days in (oldest k, newest k) ==> ("a", "b")
oldest (1 / (x - 2.5)) ==> -1.0
(distinct_values n, numflips (n > 1), numflips' (get note) (is_none note)) ==> (([ 1, 3, 5 ], 2), 3)
days_in k time now ==> { "a" -> 0, "b" -> 8, "c" -> 1 }
circular_stats 0 ==> { mean = 0.0, sd = 0.0, z_test = 4.0 }
(not True, is_some None, fst (1, 2), snd (1, 2)) ==> (((False, False), 1), 2)
(int_div (-7) 2, mod (-7) 2, mod 7 (-2)) ==> ((-3, -1), 1)
int_div 1 0 ==> NotANumber
mod 1 0 ==> NotANumber
(is_weekend 2021-01-08, is_weekend 2021-01-09, is_weekend now, is_weekend 2021-01-11) ==> (((False, True), True), False)
week_of_day 2021-01-06 - week_of_day 2021-01-05 ==> 1
"""  # noqa: E501


@pytest.mark.parametrize(("query", "expected"), lines(VALUES))
def test_values(run, query, expected):
    assert run(query) == expected


TOMBSTONES = """
(count time, newest tombstone, newest time) ==> ((5, True), 2021-01-10 00:00:00)
count n ==> Tombstone
newest fields ==> Tombstone
newest note ==> Tombstone
oldest n ==> 3
max n ==> Tombstone
any (n > 0) ==> Tombstone
filter n > 4 in count time ==> 2
filter let Some _ = note in count time ==> 3
latest 2 in n ==> [ 5, Tombstone ]
numflips' n tombstone ==> 4
array fold v = (latest 2 in n) in sum (case v of Right m then m; Left _ then 100) ==> 105
"""


@pytest.mark.parametrize(("query", "expected"), lines(TOMBSTONES))
def test_tombstones(run, query, expected):
    assert run(query, snapshot="2021-01-10") == expected


@pytest.mark.parametrize(
    "query",
    [
        "length (keys (group k in 0))",
        "distinct k in count k",
        "length (distinct_values k)",
        "fold m = map_create then map_insert k 0 m in length (keys m)",
    ],
)
def test_a_map_may_not_reach_the_greatest_size(run, query):
    assert run(query, max_map_size=4) == "3"
    assert run(query, max_map_size=3) == "CannotCompute"


# The query's body starts in column 13.
REFUSALS = """
mean k ==> Check error⏎⏎  Cannot discharge constraints at 1:13⏎⏎    1:13  Not a number: String
sum note ==> Not a number: Option String
sum (n - sum n) ==> at 1:20⏎⏎    1:20  Cannot join temporalities.⏎          Aggregate with Element.
sum (sum n - n) ==> Element with Aggregate.⏎          Chances are the query requires multiple passes
sum n / 2 ==> 1:19  Cannot unify: Int⏎          With type:    Double
sum (sum n) ==> Cannot unify: Aggregate⏎          With type:    Element
filter n in count n ==> 1:13  Cannot unify: Int⏎          With type:    Bool
filter sum n > 0 in count n ==> Cannot unify: Aggregate
windowed 1 days in n ==> Cannot unify: Element
fold s = n then s in s ==> Cannot unify: Element
if True then 1 else "a" ==> Not a number: String
sum (let t = sum n in n) ==> 1:18  Conflicting let temporalities.
max fields.size ==> Can't extract field `size` from the type: {
now.hour ==> Can't extract field `hour` from the type: Time
n + 1 ==> Return type is not an aggregate value at 1:15
sum value ==> Unknown variable value at 1:17
summ n ==> The nearest names are:⏎      sum⏎
let f v = f v in f 1 ==> Unknown variable f at 1:23
array fold v = (latest 2 in n) in max time ==> Unknown variable time at 1:51
let t = sum n in scan s = t in max s ==> Unknown variable t at 1:39
max_by n ==> Function applied to too few arguments at 1:13
sum n n ==> Function applied to too many arguments at 1:13
array fold v = (latest 2 in n) in newest v ==> Context is not allowed at 1:47
array fold v = (latest 2 in n) in windowed 1 days in count v ==> Context is not allowed at 1:47
array fold v = (latest 2 in n) in scan s = count v in max s ==> Context is not allowed at 1:47
let Some v = note in max v ==> Binding expression has a partial pattern match at 1:17
fold 0 = 0 then 1 in 1 ==> Binding expression has a partial pattern match at 1:18
case Some 1 of Some _ then 1 ==> Desugar error⏎⏎  Missing alternative: None at 1:13
case (True, True) of (True, _) then 1; (_, True) then 2 ==> Missing alternative: (False, False)
case 1 of 1 then 1 ==> Missing alternative: _
case None of _ then 1; None then 2 ==> Desugar error⏎⏎  Overlapping pattern: None at 1:13
2021-02-30 ==> Parse error⏎⏎  Invalid date 2021-02-30 at 1:13
sum (n*-1) ==> Unexpected `*-` at 1:19
1 != 2 ==> Inequality is written /=.
windowed 1 month in count n ==> Expecting `days`, `weeks` or `months`.
let before = 1 in before ==> Parse error
1 + filter True in count n ==> Parse error
grepl "(" "a" ==> Invalid regular expression at 1:19
"""


@pytest.mark.parametrize(("query", "message"), lines(REFUSALS))
def test_refusals(run, query, message):
    with pytest.raises(icefold.Error) as refusal:
        run(query)
    assert message.replace("⏎", "\n") in str(refusal.value)


def test_an_error_points_at_its_place(run):
    with pytest.raises(icefold.Error) as refusal:
        run('let e = 1\n in ("é", mean k)')
    assert str(refusal.value).startswith(' in ("é", mean k)\n          ^\n## Check error')


def test_the_references_examples():
    blocks = [text for *kind, text in blocks_of("icicle.md") if kind == ["icicle", ""]]
    examples = re.findall(r"(.+)\n-- (.+)\n", "".join(blocks))
    assert 2 * len(examples) == "".join(blocks).count("\n") > 0
    con, inputs = icefold.connect(cache=False), {"rides": ROOT / "examples/icicle/rides.csv"}
    for query, shown in examples:
        table = con.icicle(query, inputs, snapshot="2026-03-31", form="text")
        assert table.to_pyarrow().to_pylist()[0] == {"entity": "ana", "value": shown}, query


def test_the_reference_has_every_function():
    listing = run_command("repl", "--skip-dotfiles", stdin=":dictionary\n").stdout
    names = re.findall(r"^ +([\w']+) +: ", listing, re.MULTILINE)
    page = (ROOT / "docs" / "icicle.md").read_text(encoding="utf-8")
    assert len(names) > 60
    assert [name for name in names if not re.search(f"`{name}[` ]", page)] == []
