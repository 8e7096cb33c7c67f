"""Icefold as a guest: the host's forks, threads, locale and time zone, and its memory."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import icefold
from icefold import _

ROWS = 200_000


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    """Large enough that a scan of it starts the connection's threads."""
    path = tmp_path_factory.mktemp("embedding") / "numbers.csv"
    path.write_text("k,x,note\n" + "".join(f"{i % 4},{i},some words\n" for i in range(ROWS)))
    return path


def total_over(table, least):
    return table.filter(_.x >= least).x.sum().to_pyarrow().as_py()


def expected_total(least):
    return sum(range(least, ROWS))


def succeeds_in_a_child(check):
    child = os.fork()
    if not child:
        try:
            os._exit(0 if check() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("cache", [False, True])
def test_a_forked_child_keeps_using_the_connection(numbers, cache):
    con = icefold.connect(cache=cache, threads=3)
    lazy = con.read_csv(numbers)
    held = lazy.collect()

    def both_work(least):
        return total_over(lazy, least) == total_over(held, least) == expected_total(least)

    def child():
        works = both_work(1) and succeeds_in_a_child(lambda: both_work(2))
        con.disconnect()
        return works

    assert succeeds_in_a_child(child)
    assert both_work(3)


@pytest.mark.parametrize("cache", [False, True])
def test_threads_share_a_connection_its_tables_and_its_cache(numbers, cache):
    con = icefold.connect(cache=cache, threads=2)
    lazy = con.read_csv(numbers)
    tables = [lazy, lazy.collect()]
    with ThreadPoolExecutor(6) as pool:
        totals = pool.map(lambda i: total_over(tables[i % 2], i % 5), range(30))
        assert list(totals) == [expected_total(i % 5) for i in range(30)]


def output_of(program, *arguments, **environment):
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.check_output(command, env=os.environ | environment, encoding="utf-8")


SURROUNDED = """
import locale, os, sys, icefold
from icefold import _
locale.setlocale(locale.LC_ALL, "")
os.chdir(sys.argv[1])
con = icefold.connect(cache=False)
t = con.read_csv("caf?.CSV", encoding="LATIN-1", types={"n": "INT64"})
t = t.mutate(upper=_.word.upper(), text=_.x.cast("STRING"), seconds=_.at.epoch_seconds(),
             day=_.at.strftime("%a %b"), like=_.word.ilike("IZMIR"))
t.order_by("word").to_csv("/dev/stdout")
t.to_parquet("out.parquet", compression="GZIP")
"""


@pytest.fixture(scope="module")
def locales(tmp_path_factory):
    """Turkish has a decimal comma, and its own capitals for i."""
    folder = tmp_path_factory.mktemp("locales")
    subprocess.run(["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", folder / "tr_TR"], check=True)
    return folder


@pytest.mark.parametrize(("name", "zone"), [("C", "UTC"), ("tr_TR", "Pacific/Chatham")])
def test_results_do_not_depend_on_locale_or_time_zone(tmp_path, locales, name, zone):
    (tmp_path / "café.CSV").write_text(
        "word,x,n,at\nizmir,0.1000000000000000055511151231257827,1,1970-01-02 00:00:00\n"
        "Zurich,2.5e-1,2,1970-02-01 00:00:01\n"
    )
    assert output_of(SURROUNDED, tmp_path, LOCPATH=str(locales), LC_ALL=name, TZ=zone) == (
        "word,x,n,at,upper,text,seconds,day,like\n"
        "Zurich,0.25,2,1970-02-01 00:00:01,ZURICH,0.25,2678401,Sun Feb,false\n"
        "izmir,0.1,1,1970-01-02 00:00:00,IZMIR,0.1,86400,Fri Jan,true\n"
    )


TAKING_OVER = "abort assert exit _exit printf fprintf puts perror signal sigaction setlocale chdir"
BY_LOCALE = "strcasecmp strncasecmp strcasestr strcoll tolower toupper isalpha isalnum isspace"


def test_the_library_calls_nothing_that_takes_over_or_heeds_the_locale():
    banned = re.compile(rf"(?<![\w.>\"])({'|'.join(f'{TAKING_OVER} {BY_LOCALE}'.split())})\(")
    sources = list((Path(__file__).parents[2] / "lib").rglob("*.[ch]"))
    assert sources
    assert not [(p.name, call) for p in sources for call in banned.findall(p.read_text("utf-8"))]
