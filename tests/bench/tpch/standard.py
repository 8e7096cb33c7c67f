"""The queries that the specification words otherwise than sql.py does, in its wording: with derived
tables, interval arithmetic, and every condition repeated in each branch of an OR."""

from tpch.sql import QUERIES as SHORT
from tpch.sql import VOLUME

_SHIPPED = "l_shipmode IN ('AIR', 'AIR REG') AND l_shipinstruct = 'DELIVER IN PERSON'"
_IN_GERMANY = """FROM $partsupp, $supplier, $nation
    WHERE ps_suppkey = s_suppkey AND s_nationkey = n_nationkey AND n_name = 'GERMANY'"""
_HAS_CODE = "substring(c_phone FROM 1 FOR 2) IN ('13', '31', '23', '29', '30', '18', '17')"


def _q19_branch(brand, containers, quantity, size):
    return f"""(p_partkey = l_partkey AND p_brand = '{brand}' AND p_container IN {containers}
        AND l_quantity >= {quantity} AND l_quantity <= {quantity} + 10
        AND p_size BETWEEN 1 AND {size} AND {_SHIPPED})"""


QUERIES = SHORT | {
    "q01": SHORT["q01"].replace("DATE '1998-09-02'", "DATE '1998-12-01' - INTERVAL '90' DAY"),
    "q06": """
        SELECT sum(l_extendedprice * l_discount) FROM $lineitem
        WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1994-01-01' + INTERVAL '1' YEAR
            AND l_discount BETWEEN 0.06 - 0.01 AND 0.06 + 0.01 AND l_quantity < 24""",
    "q07": f"""
        SELECT supp_nation, cust_nation, l_year, sum(volume) FROM (
            SELECT n1.n_name AS supp_nation, n2.n_name AS cust_nation,
                extract(year FROM l_shipdate) AS l_year, {VOLUME} AS volume
            FROM $supplier, $lineitem, $orders, $customer, $nation n1, $nation n2
            WHERE s_suppkey = l_suppkey AND o_orderkey = l_orderkey AND c_custkey = o_custkey
                AND s_nationkey = n1.n_nationkey AND c_nationkey = n2.n_nationkey
                AND ((n1.n_name = 'FRANCE' AND n2.n_name = 'GERMANY')
                    OR (n1.n_name = 'GERMANY' AND n2.n_name = 'FRANCE'))
                AND l_shipdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31') AS shipping
        GROUP BY supp_nation, cust_nation, l_year ORDER BY supp_nation, cust_nation, l_year""",
    "q08": f"""
        SELECT o_year, sum(CASE WHEN nation = 'BRAZIL' THEN volume ELSE 0 END) / sum(volume) FROM (
            SELECT extract(year FROM o_orderdate) AS o_year, {VOLUME} AS volume, n2.n_name AS nation
            FROM $part, $supplier, $lineitem, $orders, $customer, $nation n1, $nation n2, $region
            WHERE p_partkey = l_partkey AND s_suppkey = l_suppkey AND l_orderkey = o_orderkey
                AND o_custkey = c_custkey AND c_nationkey = n1.n_nationkey
                AND n1.n_regionkey = r_regionkey AND r_name = 'AMERICA'
                AND s_nationkey = n2.n_nationkey
                AND o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
                AND p_type = 'ECONOMY ANODIZED STEEL') AS all_nations
        GROUP BY o_year ORDER BY o_year""",
    "q11": f"""
        SELECT ps_partkey, sum(ps_supplycost * ps_availqty) AS value {_IN_GERMANY}
        GROUP BY ps_partkey HAVING sum(ps_supplycost * ps_availqty) > (
            SELECT sum(ps_supplycost * ps_availqty) * 0.0001000000 {_IN_GERMANY})
        ORDER BY value DESC, ps_partkey""",
    "q12": SHORT["q12"]
    .replace(
        "o_orderpriority IN ('1-URGENT', '2-HIGH') THEN 1",
        "o_orderpriority = '1-URGENT' OR o_orderpriority = '2-HIGH' THEN 1",
    )
    .replace(
        "o_orderpriority IN ('1-URGENT', '2-HIGH') THEN 0 ELSE 1",
        "o_orderpriority <> '1-URGENT' AND o_orderpriority <> '2-HIGH' THEN 1 ELSE 0",
    ),
    "q14": SHORT["q14"].replace("100 *", "100.00 *"),
    "q19": f"""
        SELECT sum({VOLUME}) FROM $lineitem, $part
        WHERE {_q19_branch("Brand#12", ("SM CASE", "SM BOX", "SM PACK", "SM PKG"), 1, 5)}
            OR {_q19_branch("Brand#23", ("MED BAG", "MED BOX", "MED PKG", "MED PACK"), 10, 10)}
            OR {_q19_branch("Brand#34", ("LG CASE", "LG BOX", "LG PACK", "LG PKG"), 20, 15)}""",
    "q22": f"""
        SELECT cntrycode, count(*), sum(c_acctbal) FROM (
            SELECT substring(c_phone FROM 1 FOR 2) AS cntrycode, c_acctbal FROM $customer
            WHERE {_HAS_CODE}
                AND c_acctbal > (
                    SELECT avg(c_acctbal) FROM $customer WHERE c_acctbal > 0.00 AND {_HAS_CODE})
                AND NOT EXISTS (SELECT * FROM $orders WHERE o_custkey = c_custkey)) AS custsale
        GROUP BY cntrycode ORDER BY cntrycode""",
}
