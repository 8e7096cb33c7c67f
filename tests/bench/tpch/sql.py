"""The queries in SQL, for DuckDB. `$name` stands for a table's path."""

VOLUME = "l_extendedprice * (1 - l_discount)"

QUERIES = {
    "q01": f"""
        SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), sum({VOLUME}),
            sum({VOLUME} * (1 + l_tax)), avg(l_quantity), avg(l_extendedprice),
            avg(l_discount), count(*)
        FROM $lineitem WHERE l_shipdate <= DATE '1998-09-02' GROUP BY 1, 2 ORDER BY 1, 2""",
    "q02": """
        SELECT s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
        FROM $part, $supplier, $partsupp, $nation, $region
        WHERE p_partkey = ps_partkey AND s_suppkey = ps_suppkey AND p_size = 15
            AND p_type LIKE '%BRASS' AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey
            AND r_name = 'EUROPE' AND ps_supplycost = (
                SELECT min(ps_supplycost) FROM $partsupp, $supplier, $nation, $region
                WHERE p_partkey = ps_partkey AND s_suppkey = ps_suppkey
                    AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey
                    AND r_name = 'EUROPE')
        ORDER BY s_acctbal DESC, n_name, s_name, p_partkey LIMIT 100""",
    "q03": f"""
        SELECT l_orderkey, o_orderdate, o_shippriority, sum({VOLUME}) AS revenue
        FROM $customer, $orders, $lineitem
        WHERE c_mktsegment = 'BUILDING' AND c_custkey = o_custkey AND l_orderkey = o_orderkey
            AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
        GROUP BY 1, 2, 3 ORDER BY revenue DESC, o_orderdate LIMIT 10""",
    "q04": """
        SELECT o_orderpriority, count(*) FROM $orders
        WHERE o_orderdate >= DATE '1993-07-01' AND o_orderdate < DATE '1993-10-01' AND EXISTS (
            SELECT * FROM $lineitem WHERE l_orderkey = o_orderkey AND l_commitdate < l_receiptdate)
        GROUP BY 1 ORDER BY 1""",
    "q05": f"""
        SELECT n_name, sum({VOLUME}) AS revenue
        FROM $customer, $orders, $lineitem, $supplier, $nation, $region
        WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND l_suppkey = s_suppkey
            AND c_nationkey = s_nationkey AND s_nationkey = n_nationkey
            AND n_regionkey = r_regionkey AND r_name = 'ASIA'
            AND o_orderdate >= DATE '1994-01-01' AND o_orderdate < DATE '1995-01-01'
        GROUP BY 1 ORDER BY revenue DESC""",
    "q06": """
        SELECT sum(l_extendedprice * l_discount) FROM $lineitem
        WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
            AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24""",
    "q07": f"""
        SELECT n1.n_name AS seller, n2.n_name AS buyer, year(l_shipdate), sum({VOLUME})
        FROM $supplier, $lineitem, $orders, $customer, $nation n1, $nation n2
        WHERE s_suppkey = l_suppkey AND o_orderkey = l_orderkey AND c_custkey = o_custkey
            AND s_nationkey = n1.n_nationkey AND c_nationkey = n2.n_nationkey
            AND ((n1.n_name = 'FRANCE' AND n2.n_name = 'GERMANY')
                OR (n1.n_name = 'GERMANY' AND n2.n_name = 'FRANCE'))
            AND l_shipdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
        GROUP BY 1, 2, 3 ORDER BY 1, 2, 3""",
    "q08": f"""
        SELECT year(o_orderdate),
            sum(CASE WHEN n2.n_name = 'BRAZIL' THEN {VOLUME} ELSE 0 END) / sum({VOLUME})
        FROM $part, $supplier, $lineitem, $orders, $customer, $nation n1, $nation n2, $region
        WHERE p_partkey = l_partkey AND s_suppkey = l_suppkey AND l_orderkey = o_orderkey
            AND o_custkey = c_custkey AND c_nationkey = n1.n_nationkey
            AND n1.n_regionkey = r_regionkey AND r_name = 'AMERICA'
            AND s_nationkey = n2.n_nationkey AND p_type = 'ECONOMY ANODIZED STEEL'
            AND o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
        GROUP BY 1 ORDER BY 1""",
    "q09": f"""
        SELECT n_name, year(o_orderdate), sum({VOLUME} - ps_supplycost * l_quantity)
        FROM $part, $supplier, $lineitem, $partsupp, $orders, $nation
        WHERE s_suppkey = l_suppkey AND ps_suppkey = l_suppkey AND ps_partkey = l_partkey
            AND p_partkey = l_partkey AND o_orderkey = l_orderkey AND s_nationkey = n_nationkey
            AND p_name LIKE '%green%'
        GROUP BY 1, 2 ORDER BY 1, 2 DESC""",
    "q10": f"""
        SELECT c_custkey, c_name, c_acctbal, c_phone, n_name, c_address, c_comment,
            sum({VOLUME}) AS revenue
        FROM $customer, $orders, $lineitem, $nation
        WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND c_nationkey = n_nationkey
            AND o_orderdate >= DATE '1993-10-01' AND o_orderdate < DATE '1994-01-01'
            AND l_returnflag = 'R'
        GROUP BY ALL ORDER BY revenue DESC LIMIT 20""",
    "q11": """
        WITH stock AS (
            SELECT ps_partkey, ps_supplycost * ps_availqty AS worth
            FROM $partsupp, $supplier, $nation
            WHERE ps_suppkey = s_suppkey AND s_nationkey = n_nationkey AND n_name = 'GERMANY')
        SELECT ps_partkey, sum(worth) FROM stock
        GROUP BY 1 HAVING sum(worth) > (SELECT sum(worth) * 0.0001 FROM stock)
        ORDER BY 2 DESC, 1""",
    "q12": """
        SELECT l_shipmode,
            sum(CASE WHEN o_orderpriority IN ('1-URGENT', '2-HIGH') THEN 1 ELSE 0 END),
            sum(CASE WHEN o_orderpriority IN ('1-URGENT', '2-HIGH') THEN 0 ELSE 1 END)
        FROM $orders, $lineitem
        WHERE o_orderkey = l_orderkey AND l_shipmode IN ('MAIL', 'SHIP')
            AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
            AND l_receiptdate >= DATE '1994-01-01' AND l_receiptdate < DATE '1995-01-01'
        GROUP BY 1 ORDER BY 1""",
    "q13": """
        SELECT c_count, count(*) FROM (
            SELECT c_custkey, count(o_orderkey) AS c_count
            FROM $customer LEFT JOIN $orders
                ON c_custkey = o_custkey AND o_comment NOT LIKE '%special%requests%'
            GROUP BY 1)
        GROUP BY 1 ORDER BY 2 DESC, 1 DESC""",
    "q14": f"""
        SELECT 100 * sum(CASE WHEN p_type LIKE 'PROMO%' THEN {VOLUME} ELSE 0 END) / sum({VOLUME})
        FROM $lineitem, $part
        WHERE l_partkey = p_partkey
            AND l_shipdate >= DATE '1995-09-01' AND l_shipdate < DATE '1995-10-01'""",
    "q15": f"""
        WITH revenue AS (
            SELECT l_suppkey, sum({VOLUME}) AS total FROM $lineitem
            WHERE l_shipdate >= DATE '1996-01-01' AND l_shipdate < DATE '1996-04-01' GROUP BY 1)
        SELECT s_suppkey, s_name, s_address, s_phone, total FROM $supplier, revenue
        WHERE s_suppkey = l_suppkey AND total = (SELECT max(total) FROM revenue) ORDER BY 1""",
    "q16": """
        SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey) FROM $partsupp, $part
        WHERE p_partkey = ps_partkey AND p_brand <> 'Brand#45'
            AND p_type NOT LIKE 'MEDIUM POLISHED%' AND p_size IN (49, 14, 23, 45, 19, 3, 36, 9)
            AND ps_suppkey NOT IN (
                SELECT s_suppkey FROM $supplier WHERE s_comment LIKE '%Customer%Complaints%')
        GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3""",
    "q17": """
        SELECT sum(l_extendedprice) / 7.0 FROM $lineitem, $part
        WHERE p_partkey = l_partkey AND p_brand = 'Brand#23' AND p_container = 'MED BOX'
            AND l_quantity < (
                SELECT 0.2 * avg(l_quantity) FROM $lineitem WHERE l_partkey = p_partkey)""",
    "q18": """
        SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity)
        FROM $customer, $orders, $lineitem
        WHERE c_custkey = o_custkey AND o_orderkey = l_orderkey AND o_orderkey IN (
            SELECT l_orderkey FROM $lineitem GROUP BY 1 HAVING sum(l_quantity) > 300)
        GROUP BY ALL ORDER BY o_totalprice DESC, o_orderdate LIMIT 100""",
    "q19": f"""
        SELECT sum({VOLUME}) FROM $lineitem, $part
        WHERE p_partkey = l_partkey AND l_shipmode IN ('AIR', 'AIR REG')
            AND l_shipinstruct = 'DELIVER IN PERSON' AND (
            (p_brand = 'Brand#12' AND p_container IN ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG')
                AND l_quantity BETWEEN 1 AND 11 AND p_size BETWEEN 1 AND 5)
            OR (p_brand = 'Brand#23'
                AND p_container IN ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK')
                AND l_quantity BETWEEN 10 AND 20 AND p_size BETWEEN 1 AND 10)
            OR (p_brand = 'Brand#34' AND p_container IN ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG')
                AND l_quantity BETWEEN 20 AND 30 AND p_size BETWEEN 1 AND 15))""",
    "q20": """
        SELECT s_name, s_address FROM $supplier, $nation
        WHERE s_nationkey = n_nationkey AND n_name = 'CANADA' AND s_suppkey IN (
            SELECT ps_suppkey FROM $partsupp
            WHERE ps_partkey IN (SELECT p_partkey FROM $part WHERE p_name LIKE 'forest%')
                AND ps_availqty > (
                    SELECT 0.5 * sum(l_quantity) FROM $lineitem
                    WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey
                        AND l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'))
        ORDER BY 1""",
    "q21": """
        SELECT s_name, count(*) FROM $supplier, $lineitem l1, $orders, $nation
        WHERE s_suppkey = l1.l_suppkey AND o_orderkey = l1.l_orderkey AND o_orderstatus = 'F'
            AND l1.l_receiptdate > l1.l_commitdate
            AND EXISTS (
                SELECT * FROM $lineitem l2
                WHERE l2.l_orderkey = l1.l_orderkey AND l2.l_suppkey <> l1.l_suppkey)
            AND NOT EXISTS (
                SELECT * FROM $lineitem l3
                WHERE l3.l_orderkey = l1.l_orderkey AND l3.l_suppkey <> l1.l_suppkey
                    AND l3.l_receiptdate > l3.l_commitdate)
            AND s_nationkey = n_nationkey AND n_name = 'SAUDI ARABIA'
        GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 100""",
    "q22": """
        WITH chosen AS (
            SELECT c_custkey, c_acctbal, substring(c_phone, 1, 2) AS code FROM $customer
            WHERE code IN ('13', '31', '23', '29', '30', '18', '17'))
        SELECT code, count(*), sum(c_acctbal) FROM chosen
        WHERE c_acctbal > (SELECT avg(c_acctbal) FROM chosen WHERE c_acctbal > 0)
            AND NOT EXISTS (SELECT * FROM $orders WHERE o_custkey = c_custkey)
        GROUP BY 1 ORDER BY 1""",
}
