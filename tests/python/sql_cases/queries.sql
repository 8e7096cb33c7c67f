-- One query to a line, over the tables of data.py. Each must give DuckDB's rows, and in DuckDB's
-- order if it ends with ORDER BY. The names of columns are compared unless DuckDB makes them up.

-- Literals
SELECT 1, -1, 0, -(4), - -3, 2147483648, -2147483648, -9223372036854775807, 1_000, 12345678901234567890123
SELECT 1.5, -0.25, .5, 5., 1e3, -2.5E-2, 0.06 - 0.01, 0.1 + 0.2 = 0.3
SELECT 'it''s', '', 'é;--', $$a'b$$, $x$ $$ $x$, E'a\tb\'c', '.' AS dot, true, false, NULL
SELECT /* a /* nested */ comment */ 1 AS one -- and another
SELECT DATE '2024-02-29', TIMESTAMP '2024-02-29 12:30:45.5', TIME '08:15:00', '2024-01-02'::date;

-- Names
SELECT name, NAME AS Upper, e.Name AS "Mixed Case", "salary", emp_id FROM emp e
SELECT Name, Year, Value FROM (SELECT Name, 1 AS Year, 2 AS Value FROM EMP)
SELECT sum(salary) AS Salary, count(*) Total, max(name) "A ""b""" FROM emp
SELECT * FROM (SELECT 1, 2) t(First, Year)
SELECT 1 AS a_name_that_is_longer_than_the_sixty_three_bytes_that_postgresql_keeps_of_one
SELECT a_name_that_is_longer_than_the_sixty_three_bytes_that_postgresql_keeps_2 FROM (SELECT 1 AS a_name_that_is_longer_than_the_sixty_three_bytes_that_postgresql_keeps_1, 2 AS a_name_that_is_longer_than_the_sixty_three_bytes_that_postgresql_keeps_2)
SELECT (name), t.order FROM (SELECT name, 1 AS "order" FROM emp) t
SELECT salary * 2 AS twice, twice + 1 AS more FROM emp WHERE twice > 100
SELECT dept AS salary, salary AS pay FROM emp WHERE salary > 50

-- Stars
SELECT * FROM emp
FROM emp
FROM emp WHERE salary > 50 ORDER BY emp_id
FROM emp e JOIN (FROM dept SELECT dept, [budget][1] AS b) USING (dept) SELECT name, (b) WHERE salary > 50 UNION FROM dept SELECT title, 1
SELECT count(*) AS count, max(hired) AS date, 1 AS from FROM main.emp
SELECT d.*, e.name FROM emp e JOIN dept d USING (dept)
SELECT * EXCLUDE (salary, hired), 1 AS one FROM emp
SELECT * EXCLUDE salary FROM emp
SELECT * EXCLUDE (hired) REPLACE (salary + 1 AS salary, upper(name) AS Name) RENAME (dept AS Unit) FROM emp
SELECT e.* EXCLUDE (dept), d.title FROM emp e, dept d WHERE e.dept = d.dept
SELECT name, salary, FROM emp ORDER BY emp_id
SELECT s.* FROM (SELECT {'a': emp_id, 'B': name} AS s FROM emp)

-- Arithmetic
SELECT n + 1, n - x, n * 2, n / 2, n // 2, n % 3, -n, +n, n ^ 2, n ** 2, abs(n), @ n, sign(n) FROM num
SELECT 7 // 0, 7 % 0, -7 // 2, 7.5 // 2, 2 + 3 * 4 // 5, 1*-2, 5 == 5, 5 != 5
SELECT NULL + 1, NULL || 'a', NULL = NULL, sum(NULL), upper(NULL), length(NULL), NOT NULL, NULL LIKE 'a', substring(NULL, 1), round(NULL), list_append(NULL, 1), 1 / 0
SELECT n & 6, n | 1, xor(n, 5), ~n, abs(n) << 2, abs(n) >> 1 FROM num
SELECT price * 2, price + 0.005, price * n, price / 3, price * x, n * 0.1, -price, price % 2 FROM num
SELECT round(x), round(x, 1), round(price), round(price, 1), round(n), round(n, -1), round(n, 2), floor(x), ceil(x), ceiling(price), trunc(x), trunc(price), floor(n) FROM num
SELECT floor(1e300), round(-1e300), ceil('nan'::double), isfinite(1e308), isnan(x), isinf(x) FROM num
SELECT sqrt(abs(x)), cbrt(x), exp(x / 10), ln(abs(x) + 1), log(abs(x) + 1), log(2, 8), log2(8), log10(100), power(x, 2), pow(2, 3), pi() FROM num
SELECT sin(x), cos(x), tan(x), atan(x), atan2(x, 2), asin(0.5), acos(0.5), cot(1), degrees(x), radians(x), sinh(x), cosh(x), tanh(x) FROM num
SELECT greatest(n, 2, NULL), least(n, x), nullif(n, 3), coalesce(n, x, 0), ifnull(n, -1), if(n > 0, 'up', 'down'), mod(n, 2) FROM num

-- Conditions
SELECT n > 1, n <= x, n <> 3, n IS NULL, n IS NOT NULL, n ISNULL, n NOTNULL, n IS DISTINCT FROM 3, n IS NOT DISTINCT FROM NULL FROM num
SELECT flag IS TRUE, flag IS NOT TRUE, flag IS FALSE, flag IS NOT FALSE, flag IS UNKNOWN, NOT flag, flag AND n > 0, flag OR n > 0 FROM num
SELECT n BETWEEN 0 AND 3, n NOT BETWEEN 0 AND 3, x BETWEEN -1.5 AND n, price BETWEEN 0.06 - 0.01 AND 2.5 FROM num
SELECT n IN (1, 3), n NOT IN (1, 3), n IN (1, NULL), n NOT IN (1, NULL), n IN (x, 2), n IN ('1', '3') FROM num
SELECT * FROM num WHERE n = '3' OR x > '2.25' OR flag = 'true'
SELECT * FROM num WHERE n
SELECT emp_id, (dept, salary) = (1, 50), (dept, salary) < (2, 60), (dept, salary) IN ((1, 50), (2, 70)) FROM emp WHERE dept IS NOT NULL AND salary IS NOT NULL
SELECT CASE WHEN n > 2 THEN 'big' WHEN n > 0 THEN 'small' END, CASE n WHEN 1 THEN x WHEN 3 THEN 0 ELSE -1 END, CASE WHEN flag THEN price ELSE 0 END FROM num
SELECT CASE WHEN s ~ '[0-9]+' THEN s::int ELSE -1 END FROM txt
SELECT n = ANY ([1, 3]), n <> ALL ([1, 3]), n > ANY (ARRAY[2, NULL]), n < ALL ([5, 9]) FROM num
SELECT name IN ['Ann', 'Bob'], dept NOT IN [1, 2], 'a' IN e.tags, 'b' = ANY (tags) FROM emp e WHERE emp_id NOT IN (4, 7)

-- Casts
SELECT n::text, n::double, CAST(x AS integer), CAST(x AS bigint), x::decimal(9, 2), price::varchar, n::boolean, flag::int, n::smallint, n::tinyint, n::numeric, n::hugeint, n::real FROM num
SELECT TRY_CAST(s AS int), try_cast(s AS date), try_cast(s AS DOUBLE PRECISION), s::varchar(3), s::string FROM txt
SELECT '[1, 2]'::int[], '1 day'::interval, hired::timestamp, hired::text, seen::date, seen::time FROM emp

-- Text
SELECT length(s), len(s), char_length(s), strlen(s), upper(s), lower(s), reverse(s), ascii(s), md5(s), sha256(s), repeat(s, 2) FROM txt
SELECT s || '!', s || 1 || NULL, concat(s, 1, NULL, 'x'), concat_ws('-', s, NULL, 2), concat(NULL), concat_ws(NULL, s) FROM txt
SELECT substring(s, 2), substring(s, 2, 3), substr(s, 0, 2), substr(s, -2, 1), substring(s FROM 2 FOR 2), substring(s FOR 2), left(s, 2), left(s, -1), right(s, 2), right(s, -1) FROM txt
SELECT s[1], s[-1], s[0], s[2:3], s[:2], s[2:], s[-3:-2], 'abc'[2], upper(s)[1:2] FROM txt
SELECT trim(s), ltrim(s), rtrim(s), trim(s, 'a '), trim(BOTH 'a]' FROM s), trim(LEADING 'a^' FROM s), trim(TRAILING FROM s), rtrim(s, ''), ltrim(s, '\-.') FROM txt
SELECT lpad(s, 5, '*'), rpad(s, 5, 'xy'), lpad(s, 2, '0'), lpad(s, 9, 'abc') FROM txt
SELECT position('a' IN s), strpos(s, 'b'), instr(s, 'zz'), contains(s, 'b'), starts_with(s, 'a'), ends_with(s, 'c'), s ^@ 'a', replace(s, 'a', 'AA'), translate(s, 'ab', 'x'), levenshtein(s, 'abc') FROM txt
SELECT split_part(s, ' ', 1), split_part(s, ' ', 2), split_part(s, ' ', -1), split_part(s, ' ', 9), string_split(s, ' '), string_split(s, ' ')[1], regexp_split_to_array(s, '[ b]') FROM txt WHERE s IS NOT NULL
SELECT s LIKE 'a%', s NOT LIKE '%b%', s ILIKE 'A_C', s NOT ILIKE 'a%', s LIKE '%!%%' ESCAPE '!', s NOT ILIKE 'A\_%' ESCAPE '\', s ~~ '_b%', s LIKE s FROM txt
SELECT s ~ 'a.*', s ~ 'b', s !~ 'a.*', s SIMILAR TO '(a|1).*', s NOT SIMILAR TO 'abc', regexp_matches(s, 'b'), regexp_matches(s, 'B', 'i'), regexp_full_match(s, '\d+') FROM txt
SELECT regexp_extract(s, '[a-z]+'), regexp_extract(s, '(\w) (\w)', 2), regexp_replace(s, '[ab]', '<\0>'), regexp_replace(s, '[ab]', '', 'g'), regexp_replace(s, 'A', '.', 'gi'), regexp_replace(s, '.', '!', 'l') FROM txt
SELECT hex(255), bin(5), decode(encode('é')), octet_length(encode('é')), bit_length('ab')

-- Dates and times
SELECT year(hired), month(hired), day(hired), quarter(hired), week(hired), dayofweek(hired), isodow(hired), dayofyear(hired), isoyear(hired), yearweek(hired), decade(hired), century(hired), dayname(hired), monthname(hired), last_day(hired), hour(hired) FROM emp
SELECT extract(year FROM seen), extract(MONTH FROM seen), extract(dow FROM seen), extract(doy FROM seen), extract(hour FROM seen), extract(minute FROM seen), extract(second FROM seen), extract(epoch FROM seen), extract(epoch FROM hired), date_part('milliseconds', seen), date_part('us', seen), epoch_ms(seen), epoch_us(seen) FROM emp
SELECT hired + 1, 1 + hired, hired - 30, hired - DATE '2020-01-01', hired + INTERVAL 1 MONTH, hired - INTERVAL '1' YEAR, hired + INTERVAL '2 days 3 hours', hired + INTERVAL (emp_id) DAYS, hired + emp_id * INTERVAL 1 WEEK FROM emp
SELECT seen + INTERVAL 90 MINUTES, seen - INTERVAL '1.5 seconds', seen - TIMESTAMP '2024-01-01', date_add(seen, INTERVAL 1 DAY), seen + to_days(2) + to_hours(1) + to_months(1), INTERVAL 1 HOUR / 4 FROM emp
SELECT date_trunc('month', hired), date_trunc('week', seen), date_trunc('hour', seen), date_trunc('YEAR', seen), date_trunc('quarter', hired), date(seen) FROM emp
SELECT date_diff('day', hired, seen::date), datediff('month', hired, DATE '2025-01-01'), date_diff('hour', TIMESTAMP '2024-01-01', seen), date_diff('year', hired, seen) FROM emp
SELECT date_sub('year', hired, seen), date_sub('month', seen, hired), datesub('day', hired, seen), date_sub('hour', TIMESTAMP '2024-01-01 00:30', seen), INTERVAL '1 hour' * 1.5, INTERVAL 1 DAY / 2 FROM emp
SELECT extract(epoch FROM seen - TIMESTAMP '2024-01-01'), extract(day FROM seen - TIMESTAMP '2024-01-01'), extract(hour FROM seen - TIMESTAMP '2024-01-01'), minute(INTERVAL 90 MINUTES) FROM emp
SELECT time_bucket(INTERVAL 15 MINUTES, seen), time_bucket(INTERVAL 1 WEEK, seen), time_bucket(INTERVAL 3 MONTHS, hired), time_bucket(INTERVAL 5 DAYS, hired) FROM emp
SELECT strftime(seen, '%Y/%m/%d %H'), strftime('%d %b', hired), strptime('03/02/2021', '%d/%m/%Y'), make_date(2020, emp_id, 1), make_timestamp(2020, 1, 2, 3, 4, 5.5), make_time(1, 2, 3), epoch_ms(1700000000123) FROM emp
SELECT emp_id FROM emp WHERE hired >= '2021-01-01' AND seen < '2024-06-01 12:00' AND hired < DATE '2020-06-01' + INTERVAL '3' YEAR
SELECT epoch(to_timestamp(1700000000.5)), (seen AT TIME ZONE 'America/New_York') AT TIME ZONE 'Asia/Tokyo', year(current_date) > 2000, now() > TIMESTAMPTZ '2020-01-01' FROM emp

-- Lists, structs and maps
SELECT tags, tags[1], tags[-1], tags[0], tags[9], tags[1:2], tags[2:], len(tags), array_length(tags), list_contains(tags, 'a'), list_position(tags, 'b'), list_sort(tags), array_to_string(tags, '+') FROM emp WHERE len(tags) > 0
SELECT [1, 2] || [3], list_concat([1], [2]), list_append([1], 2), list_prepend(0, [1]), [[1], [2, 3]][2][1], flatten([[1], [2]]), list_sort(list_distinct([2, 1, 2, NULL])), list_value(1, 2), ARRAY['a'], range(3), generate_series(1, 7, 3), [1, 2,]
SELECT list_sum([1, NULL, 3]), list_avg([1, 2]), list_min([2, 1]), list_max([2, 1]), list_count([1, NULL]), [1, 2] @> [1], [1] <@ [1, 2], [1, 2] && [3], list_has_all([1], [1, 2])
SELECT list_transform([1, 2], x -> x * emp_id), list_filter([1, 2, 3], x -> x > 1 AND x < 3), list_transform([5, 6], (x, i) -> x + i), list_transform([[1], [2]], lambda l: list_transform(l, lambda y: y + len(l))) FROM emp
SELECT {'a': 1, B: name} AS s, {'a': {'b': emp_id}}.a.b, struct_pack(x := emp_id).x, struct_extract({'k': 2}, 'k'), {'k': 2}['k'] FROM emp
SELECT s.a, t.s.a, s.A + 1, (s).b FROM (SELECT {'a': emp_id, 'b': name} AS s FROM emp) t
SELECT map(['a', 'b'], [1, 2])['b'], map_keys(map(['a'], [1])), map_values(map(['a'], [1])), cardinality(map(['a'], [1])), map_contains(map(['a'], [1]), 'z')
SELECT emp_id, unnest(tags) AS tag FROM emp
SELECT unnest([1, 2, 3]) AS a, unnest(['x']) AS b, upper(unnest(['p', 'q'])) AS c
SELECT emp_id, tag FROM emp, unnest(tags) AS t(tag) WHERE tag <> 'b'
SELECT emp_id, t.tag FROM emp e CROSS JOIN LATERAL unnest(e.tags) t(tag)
SELECT emp_id, tag FROM emp LEFT JOIN unnest(tags) AS t(tag) ON true
SELECT * FROM unnest(['a', 'b']) WITH ORDINALITY t(item, place)
SELECT emp_id, tag FROM emp, (SELECT unnest(tags) AS tag)
SELECT * FROM range(5)
SELECT * FROM range(10, 0, -3) t(i), generate_series(1, 2) u(j)
SELECT count(*), sum(i) FROM generate_series(1, 200000) t(i)
SELECT emp_id, i FROM emp, range(emp_id) t(i)
SELECT * FROM generate_series(DATE '2024-01-30', DATE '2024-02-02', INTERVAL 1 DAY) t(d)

-- Aggregates
SELECT count(*), count(), count(salary), count(DISTINCT dept), sum(salary), avg(salary), min(name), max(hired), sum(DISTINCT dept), avg(DISTINCT dept), count(DISTINCT (dept, boss)) FROM emp
SELECT count(*), sum(salary), max(name), string_agg(name, ','), list(name) FROM emp WHERE false
SELECT dept, stddev(salary), stddev_pop(salary), var_samp(salary), var_pop(salary), median(salary), quantile_cont(salary, 0.25), quantile_disc(salary, 0.5), bool_and(salary > 50), bool_or(salary > 60), bit_or(emp_id), count_if(salary > 50), geomean(salary) FROM emp GROUP BY dept
SELECT corr(salary, emp_id), covar_pop(salary, emp_id), covar_samp(salary, emp_id), regr_slope(salary, emp_id), regr_intercept(salary, emp_id), regr_r2(salary, emp_id), regr_count(salary, emp_id), regr_sxx(salary, emp_id), regr_syy(salary, emp_id), regr_sxy(salary, emp_id), weighted_avg(salary, emp_id), kurtosis(salary) FROM emp
SELECT percentile_cont(0.3) WITHIN GROUP (ORDER BY salary), percentile_cont(0.3) WITHIN GROUP (ORDER BY salary DESC), percentile_disc(0.3) WITHIN GROUP (ORDER BY salary), mode() WITHIN GROUP (ORDER BY dept), mode(dept), quantile_cont(salary, [0.25, 0.5]) FROM emp
SELECT dept, string_agg(name, ', ' ORDER BY name DESC), list(salary ORDER BY emp_id), array_agg(DISTINCT boss ORDER BY boss), first(salary ORDER BY emp_id), last(name ORDER BY emp_id), any_value(dept), arg_max(name, emp_id), min_by(salary, emp_id) FROM emp GROUP BY dept
SELECT dept, count(*) FILTER (WHERE salary > 50), sum(salary) FILTER (emp_id % 2 = 0), count(DISTINCT boss) FILTER (WHERE salary > 40) FROM emp GROUP BY 1
SELECT sum(price), avg(price), min(price), sum(price * n), sum(flag::int) FROM num

-- GROUP BY and HAVING
SELECT dept, count(*) AS n FROM emp GROUP BY dept HAVING n > 1 AND max(salary) > 0
SELECT salary // 20 AS band, count(*) FROM emp GROUP BY band
SELECT year(hired) + 1, count(*) FROM emp GROUP BY year(hired)
SELECT dept, year(hired) AS y, 'k' AS k, sum(salary) FROM emp GROUP BY ALL ORDER BY ALL
SELECT count(*) FROM emp GROUP BY dept
SELECT dept FROM emp GROUP BY dept, dept, 1
SELECT 1 AS one FROM emp HAVING count(*) > 3
SELECT dept + 1 AS dept, count(*) FROM emp GROUP BY dept HAVING dept > 1
SELECT upper(name) AS name, count(*) FROM emp GROUP BY upper(name) HAVING name LIKE 'AN%'
SELECT dept, sum(salary) AS salary FROM emp GROUP BY dept HAVING salary > 100 AND sum(salary) < 1000
SELECT dept, sum(salary) / (SELECT sum(salary) FROM emp) AS share FROM emp GROUP BY dept HAVING sum(salary) > (SELECT avg(salary) FROM emp)
SELECT dept, boss, count(*), grouping(dept), grouping(dept, boss) FROM emp GROUP BY ROLLUP (dept, boss)
SELECT dept, boss, sum(salary) FROM emp GROUP BY CUBE (dept, boss) HAVING grouping(boss) = 1 OR dept = 1
SELECT dept, boss, year(hired) AS y, max(name) FROM emp GROUP BY GROUPING SETS ((dept, boss), (y), ())
SELECT dept, boss, count(*), count(dept) FROM emp GROUP BY dept, ROLLUP (boss)
SELECT dept, rank() OVER (ORDER BY sum(salary)) FROM emp GROUP BY ROLLUP (dept)
SELECT dept, count(*) FROM emp WHERE false GROUP BY ROLLUP (dept)
SELECT count(*) FROM emp GROUP BY ()

-- DISTINCT, ORDER BY and LIMIT
SELECT DISTINCT dept, boss FROM emp
SELECT DISTINCT dept FROM emp ORDER BY dept DESC
SELECT DISTINCT dept, dept AS again FROM emp ORDER BY 2 NULLS FIRST
SELECT DISTINCT ON (dept) dept, name FROM emp ORDER BY dept, salary DESC, emp_id
SELECT DISTINCT ON (dept % 2) name FROM emp ORDER BY hired DESC, emp_id
SELECT name FROM emp ORDER BY salary DESC NULLS FIRST, -emp_id
SELECT name AS salary FROM emp ORDER BY salary, emp_id
SELECT dept FROM emp GROUP BY dept ORDER BY sum(salary) DESC, 1
SELECT dept, name FROM emp ORDER BY ALL DESC
SELECT * FROM (SELECT emp_id FROM emp ORDER BY emp_id DESC LIMIT 3 OFFSET 1) ORDER BY 1
SELECT * FROM (SELECT emp_id FROM emp ORDER BY 1 OFFSET 6), (SELECT dept FROM dept ORDER BY 1 FETCH FIRST 2 ROWS ONLY), (SELECT 1 AS one LIMIT ALL)
SELECT emp_id FROM emp LIMIT 0
SELECT emp_id FROM emp LIMIT 2

-- Windows
SELECT emp_id, row_number() OVER (ORDER BY emp_id), rank() OVER (ORDER BY salary), dense_rank() OVER (PARTITION BY dept ORDER BY salary DESC), percent_rank() OVER (ORDER BY salary), cume_dist() OVER (ORDER BY salary), ntile(3) OVER (ORDER BY emp_id) FROM emp
SELECT emp_id, sum(salary) OVER (), sum(salary) OVER (PARTITION BY dept), sum(salary) OVER (ORDER BY dept), count(*) OVER (ORDER BY dept DESC, boss), avg(salary) OVER (PARTITION BY dept ORDER BY emp_id), count(DISTINCT boss) OVER (PARTITION BY dept) FROM emp
SELECT emp_id, lag(salary) OVER w, lead(name, 2, '-') OVER w, first_value(salary) OVER w, last_value(salary) OVER w, nth_value(name, 2) OVER w, last_value(salary IGNORE NULLS) OVER w FROM emp WINDOW w AS (ORDER BY emp_id)
SELECT emp_id, lag(salary IGNORE NULLS) OVER w, lead(salary IGNORE NULLS) OVER w, sum(salary) OVER (ORDER BY dept GROUPS BETWEEN 1 PRECEDING AND CURRENT ROW), count(*) OVER (PARTITION BY emp_id % 2 ORDER BY salary DESC, dept GROUPS BETWEEN 1 FOLLOWING AND 2 FOLLOWING) FROM emp WINDOW w AS (ORDER BY emp_id)
SELECT emp_id, sum(salary) OVER (w ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING), min(salary) OVER (w ROWS 2 PRECEDING), max(salary) OVER (w ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING), count(*) OVER (w ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING), last_value(name) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING), list(emp_id) OVER (w ROWS 1 PRECEDING) FROM emp WINDOW w AS (PARTITION BY emp_id > 2 ORDER BY emp_id)
SELECT emp_id, count(*) OVER (ORDER BY salary RANGE BETWEEN 10 PRECEDING AND 10 FOLLOWING), count(*) OVER (ORDER BY salary DESC RANGE 10 PRECEDING), count(*) OVER (ORDER BY hired RANGE BETWEEN INTERVAL 1 YEAR PRECEDING AND CURRENT ROW), count(*) OVER (ORDER BY seen RANGE INTERVAL '90 days' PRECEDING), sum(emp_id) OVER (ORDER BY dept RANGE BETWEEN CURRENT ROW AND CURRENT ROW) FROM emp
SELECT emp_id, sum(salary) FILTER (WHERE dept = 1) OVER (ORDER BY emp_id), string_agg(name, '') OVER (ORDER BY emp_id), salary - avg(salary) OVER (PARTITION BY dept), median(salary) OVER (PARTITION BY dept) FROM emp
SELECT dept, sum(salary), sum(sum(salary)) OVER (ORDER BY dept), sum(salary) / sum(sum(salary)) OVER (), lag(count(*)) OVER (ORDER BY dept), rank() OVER (PARTITION BY count(*) ORDER BY max(emp_id)) FROM emp GROUP BY dept
SELECT name FROM emp QUALIFY row_number() OVER (PARTITION BY dept ORDER BY salary DESC, emp_id) = 1
SELECT name, rank() OVER w AS place FROM emp WHERE salary > 0 WINDOW w AS (ORDER BY salary) QUALIFY place <= 3 ORDER BY place, name
SELECT * FROM (SELECT name FROM emp QUALIFY salary = max(salary) OVER ()) UNION ALL SELECT 'x'
SELECT name FROM emp ORDER BY row_number() OVER (ORDER BY emp_id DESC)

-- Joins
SELECT name, title FROM emp JOIN dept ON emp.dept = dept.dept
SELECT name, title FROM emp e LEFT JOIN dept d ON e.dept = d.dept AND d.budget > 100
SELECT name, title FROM emp e RIGHT OUTER JOIN dept d ON e.dept = d.dept AND e.salary > 50
SELECT name, title FROM emp e FULL JOIN dept d ON e.dept = d.dept WHERE name IS NULL OR title IS NULL
SELECT * FROM emp JOIN dept USING (dept)
SELECT *, e.dept AS l, d.dept AS r FROM emp e LEFT JOIN dept d USING (dept)
SELECT *, e.dept AS l, d.dept AS r FROM emp e RIGHT JOIN dept d USING (dept)
SELECT *, e.dept AS l, d.dept AS r FROM emp e FULL JOIN dept d USING (dept)
SELECT dept, name, title, city FROM emp FULL JOIN dept USING (dept) FULL JOIN site USING (dept)
SELECT * FROM dept NATURAL JOIN site
SELECT * FROM dept NATURAL FULL JOIN site
SELECT a.name, b.name AS boss, c.name AS top FROM emp a JOIN emp b ON a.boss = b.emp_id LEFT JOIN emp c ON b.boss = c.emp_id
SELECT name, city FROM emp LEFT JOIN (dept JOIN site USING (dept)) USING (dept)
SELECT j.title, j.city FROM (dept JOIN site ON dept.dept = site.dept) j
SELECT name, city FROM emp e, site s, dept d WHERE e.dept = d.dept AND d.dept = s.dept AND budget > salary
SELECT e.name, s.city FROM emp e, site s, dept d WHERE e.dept + 1 = d.dept AND s.dept * 2 = d.dept + 2 AND e.salary + s.dept > 51
SELECT e.name, t.s FROM emp e, txt t WHERE t.s ~ '[0-9]+' AND t.s::int % 10 = e.emp_id
SELECT a.emp_id, b.emp_id AS other FROM emp a, emp b WHERE a.salary < b.salary AND a.dept <> b.dept
SELECT a.emp_id, b.emp_id AS other FROM emp a JOIN emp b ON a.boss = b.emp_id OR a.dept = b.dept OR a.salary = b.salary
SELECT a.emp_id, b.emp_id AS other FROM emp a LEFT JOIN emp b ON a.boss = b.emp_id OR a.salary = b.salary + 10
SELECT a.emp_id, b.emp_id AS other FROM emp a JOIN emp b ON a.dept IS NOT DISTINCT FROM b.dept
SELECT a.emp_id, b.emp_id AS other FROM emp a FULL JOIN emp b ON (a.boss = b.emp_id AND a.salary > 50 OR a.salary = b.salary) AND a.emp_id > b.emp_id
SELECT emp_id, EXISTS (SELECT 1 FROM emp o WHERE o.boss = e.emp_id OR o.dept = e.boss) FROM emp e WHERE NOT EXISTS (SELECT 1 FROM site s WHERE s.dept = e.emp_id OR s.dept = e.salary)
SELECT e.name FROM emp e SEMI JOIN site s ON s.dept = e.emp_id OR s.dept = e.boss
SELECT count(*) FROM emp CROSS JOIN dept, site
SELECT e.name FROM emp e TABLESAMPLE bernoulli(100 PERCENT) REPEATABLE (1)
SELECT name, title FROM emp LEFT JOIN dept ON true
SELECT name, title FROM emp LEFT JOIN dept ON false
SELECT * FROM emp SEMI JOIN dept USING (dept)
SELECT name FROM emp e ANTI JOIN dept d ON e.dept = d.dept AND budget > 100
SELECT * FROM (SELECT name FROM emp) POSITIONAL JOIN (SELECT title FROM dept)
SELECT name, n FROM emp e ASOF JOIN (SELECT n * 20 AS n FROM num) m ON e.salary >= m.n
SELECT a.name, b.name AS earlier FROM emp a ASOF LEFT JOIN emp b ON a.dept = b.dept AND a.emp_id > b.emp_id
SELECT name, title FROM emp e LEFT JOIN dept d ON e.dept = d.dept AND budget > (SELECT min(budget) FROM dept)
SELECT name, title FROM emp e JOIN dept d ON e.dept = d.dept AND EXISTS (SELECT 1 FROM site s WHERE s.dept = d.dept AND e.salary > 50)
SELECT title, name FROM dept d, LATERAL (SELECT name FROM emp e WHERE e.dept = d.dept ORDER BY salary DESC, emp_id LIMIT 2)
SELECT title, n, k FROM dept d LEFT JOIN LATERAL (SELECT name AS n, d.budget + 1 AS k FROM emp e WHERE e.dept = d.dept AND salary > 55) t ON true
SELECT title, n FROM dept d, LATERAL (SELECT count(*) AS n FROM emp e WHERE e.dept = d.dept) t
SELECT name, twice FROM emp, LATERAL (SELECT salary * 2 AS twice) t WHERE twice > 100

-- Subqueries
SELECT name, (SELECT max(salary) FROM emp) - salary, (SELECT 1 WHERE false), (SELECT name) FROM emp
SELECT name, (SELECT title FROM dept d WHERE d.dept = e.dept), (SELECT count(*) FROM emp o WHERE o.boss = e.emp_id), (SELECT sum(salary) FROM emp o WHERE o.salary < e.salary) FROM emp e
SELECT name, (SELECT o.name FROM emp o WHERE o.dept = e.dept ORDER BY o.emp_id DESC LIMIT 1) FROM emp e
SELECT name FROM emp e WHERE salary > (SELECT avg(salary) FROM emp WHERE dept = e.dept)
SELECT name FROM emp WHERE dept IN (SELECT dept FROM dept WHERE budget > 100)
SELECT title FROM dept WHERE dept NOT IN (SELECT dept FROM emp)
SELECT title FROM dept WHERE dept NOT IN (SELECT dept FROM emp WHERE dept IS NOT NULL)
SELECT name, dept IN (SELECT dept FROM site), dept NOT IN (SELECT dept FROM site WHERE false), 1 IN (SELECT dept FROM site), NULL IN (SELECT dept FROM site) FROM emp
SELECT name, salary IN (SELECT salary FROM emp o WHERE o.dept = e.dept AND o.emp_id <> e.emp_id), boss NOT IN (SELECT o.boss FROM emp o WHERE o.emp_id < e.emp_id) FROM emp e
SELECT name FROM emp WHERE (dept, salary) IN (SELECT dept, max(salary) FROM emp GROUP BY dept)
SELECT name, salary > ALL (SELECT salary FROM emp WHERE dept = 1), salary < ANY (SELECT salary FROM emp WHERE dept = 2), salary <> ALL (SELECT 50), salary = SOME (SELECT budget FROM dept), salary >= ALL (SELECT 1 WHERE false), salary = ALL (SELECT 50) FROM emp
SELECT name FROM emp e WHERE salary >= ALL (SELECT salary FROM emp o WHERE o.dept = e.dept AND salary IS NOT NULL)
SELECT dept FROM emp GROUP BY dept HAVING sum(salary) >= ALL (SELECT sum(salary) FROM emp GROUP BY dept)
SELECT title, EXISTS (SELECT 1 FROM emp e WHERE e.dept = d.dept), NOT EXISTS (SELECT * FROM site), EXISTS (SELECT 1 WHERE d.budget > 100) FROM dept d
SELECT title FROM dept d WHERE EXISTS (FROM emp e WHERE e.dept = d.dept) OR NOT EXISTS (SELECT 1 FROM site s WHERE s.dept = d.dept)
SELECT name FROM emp e WHERE EXISTS (SELECT 1 FROM emp o WHERE o.boss = e.emp_id OR o.salary = e.salary + 10)
SELECT title FROM dept d WHERE EXISTS (SELECT 1 FROM emp e WHERE e.dept = d.dept AND NOT EXISTS (SELECT 1 FROM site s WHERE s.dept = d.dept AND s.dept < e.emp_id - 2))
SELECT title, (SELECT max(n) FROM (SELECT count(*) AS n FROM emp e WHERE e.dept = d.dept GROUP BY boss)) FROM dept d
SELECT title, (SELECT count(*) FROM site s JOIN (SELECT dept FROM emp WHERE salary < d.budget) e USING (dept)) FROM dept d
SELECT title, (SELECT count(e.dept) * 100 + count(s.dept) FROM site s LEFT JOIN (SELECT dept FROM emp WHERE salary < d.budget) e ON e.dept = s.dept) FROM dept d
SELECT title, (SELECT count(e.dept) * 100 + count(s.dept) FROM site s RIGHT JOIN (SELECT dept FROM emp WHERE salary < d.budget) e ON e.dept = s.dept) FROM dept d
SELECT name, (SELECT o.emp_id FROM emp o ORDER BY abs(o.salary - e.salary - 7), o.emp_id LIMIT 1) FROM emp e
SELECT title, (SELECT count(*) FROM (SELECT dept FROM emp WHERE dept = d.dept UNION ALL SELECT dept FROM site WHERE dept = d.dept)) FROM dept d
SELECT dept, (SELECT title FROM dept d WHERE d.dept = e.dept), count(*) FROM emp e GROUP BY dept
SELECT sum((SELECT budget FROM dept d WHERE d.dept = e.dept)) FROM emp e
SELECT title, ARRAY(SELECT name FROM emp e WHERE e.dept = d.dept ORDER BY emp_id DESC) FROM dept d
SELECT name FROM emp e ORDER BY (SELECT budget FROM dept d WHERE d.dept = e.dept), emp_id
SELECT name, (SELECT count(*) FROM unnest(tags) t(tag) WHERE tag > 'a') FROM emp
SELECT name, CASE WHEN EXISTS (SELECT 1 FROM emp o WHERE o.boss = e.emp_id) THEN 'boss' ELSE 'staff' END FROM emp e

-- CTEs, sets and VALUES
WITH rich AS (SELECT * FROM emp WHERE salary > 50), n(Total) AS (SELECT count(*) FROM rich) SELECT name, total FROM rich, n
WITH emp AS (SELECT name FROM emp WHERE emp_id < 3) SELECT a.name, b.name AS other FROM emp a, EMP b
WITH t AS MATERIALIZED (SELECT 1 AS x) SELECT * FROM (WITH t AS (SELECT x + 1 AS x FROM t) SELECT * FROM t), t u(y)
WITH RECURSIVE t AS (SELECT 1 AS x) SELECT (SELECT x FROM t) AS x
SELECT title, (WITH own AS (SELECT salary FROM emp WHERE emp.dept = d.dept) SELECT max(salary) FROM own) FROM dept d
SELECT dept FROM emp UNION SELECT dept FROM site ORDER BY dept
SELECT dept, name FROM emp UNION ALL SELECT budget / 7, title FROM dept UNION ALL SELECT NULL, NULL
SELECT dept FROM emp INTERSECT SELECT dept FROM site
SELECT dept FROM emp INTERSECT ALL SELECT dept FROM site
SELECT dept FROM emp EXCEPT SELECT dept FROM site
SELECT dept FROM emp EXCEPT ALL SELECT dept FROM site
SELECT 1 AS a UNION SELECT 2 INTERSECT SELECT 2 EXCEPT SELECT 1
(SELECT emp_id FROM emp ORDER BY 1 LIMIT 2) UNION ALL (SELECT emp_id FROM emp ORDER BY 1 DESC LIMIT 2) ORDER BY 1 DESC
SELECT * FROM ((SELECT 1 AS a) UNION (SELECT 2)), ((SELECT 3 AS b) CROSS JOIN (SELECT 4 AS c))
SELECT dept, title FROM dept UNION ALL BY NAME SELECT city, dept FROM site UNION BY NAME SELECT 'x' AS Title
VALUES (1, 'a'), (2.5, NULL) ORDER BY 1 DESC
SELECT * FROM (VALUES (1, DATE '2020-01-01'), (NULL, '2021-02-03')) v(n, Day)
SELECT name FROM emp JOIN (VALUES (1), ((SELECT max(dept) FROM site))) v(dept) USING (dept)
TABLE dept

-- Recursive CTEs
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 10) SELECT sum(n) FROM t
WITH RECURSIVE c AS (SELECT emp_id, name, 0 AS depth, name AS path FROM emp WHERE boss IS NULL UNION ALL SELECT e.emp_id, e.name, depth + 1, path || '/' || e.name FROM emp e JOIN c ON e.boss = c.emp_id) SELECT * FROM c
WITH RECURSIVE t(n) AS (SELECT 0 UNION SELECT (n + 3) % 7 FROM t) SELECT * FROM t
WITH RECURSIVE f(i, a, b) AS (SELECT 1, 0::BIGINT, 1::BIGINT UNION ALL SELECT i + 1, b, a + b FROM f WHERE i < 60) SELECT max(a) FROM f
WITH RECURSIVE f(i, p) AS (SELECT 1, 1 UNION ALL SELECT i + 1, p * (i + 1) FROM f WHERE i < 10) SELECT * FROM f
WITH RECURSIVE d(day) AS (SELECT DATE '2024-01-29' UNION ALL SELECT day + INTERVAL 1 DAY FROM d WHERE day < DATE '2024-02-03') SELECT * FROM d
WITH RECURSIVE c AS (SELECT emp_id, [emp_id] AS path FROM emp WHERE boss IS NULL UNION ALL SELECT e.emp_id, list_append(path, e.emp_id) FROM emp e, c WHERE e.boss = c.emp_id AND NOT list_contains(path, e.emp_id)) SELECT * FROM c
WITH RECURSIVE a AS (SELECT 1 AS x), t(n) AS (SELECT x FROM a UNION ALL SELECT n + x FROM t, a WHERE n < 4) SELECT * FROM t t1 JOIN t t2 USING (n)
WITH RECURSIVE t(n) AS (SELECT emp_id FROM emp WHERE false UNION ALL SELECT n + 1 FROM t) SELECT count(*) FROM t
SELECT emp_id, (WITH RECURSIVE t(n) AS (SELECT emp_id UNION ALL SELECT n + 1 FROM t WHERE n < 5) SELECT count(*) FROM t) FROM emp
WITH RECURSIVE t(n, bal) AS (SELECT 0, 100.00 UNION ALL SELECT n + 1, bal * 1.05 FROM t WHERE n < 5) SELECT * FROM t

-- Everyday analysis
SELECT sum(salary) / count(*), 7 / 2, 7 // 2, -7 // 2, -7 % 3, 1 / 0, 0 / 0, 1 % 0 FROM emp
SELECT round(100.0 * count(*) FILTER (WHERE salary > 50) / count(*), 2) FROM emp
SELECT dept, round(avg(salary), 1), round(sum(salary) * 1.0 / sum(sum(salary)) OVER (), 4) FROM emp GROUP BY dept
SELECT x::int, price::int, cast(2.5 AS int), cast(3.5 AS int), cast(-2.5::double AS int), '2.5'::int FROM num
SELECT price / 3, price * price, price / n, price * x, price % 2, round(price, 1), ceil(price), floor(price), round(price) FROM num
SELECT 2147483647::bigint + 1, 100 * 100 * 100, 127 + 1, 60 * 60 * 24 * 365, 1000000 * 1000
SELECT sum(flag::int), avg(flag::int), sum(flag), count_if(flag), max(flag), min(flag) FROM num
SELECT string_agg(name, ', ' ORDER BY name), string_agg(DISTINCT dept::text, '-' ORDER BY dept::text), list(DISTINCT dept ORDER BY dept) FROM emp
SELECT string_agg(emp_id, ',' ORDER BY emp_id), group_concat(name ORDER BY name) FROM emp
SELECT count(DISTINCT (dept, boss)), count(DISTINCT dept), sum(DISTINCT salary), avg(DISTINCT salary) FROM emp
SELECT approx_quantile(n, 0.5) IS NOT NULL FROM num
SELECT skewness(salary), kurtosis(salary), product(emp_id), bit_and(emp_id), bit_or(emp_id), bit_xor(emp_id) FROM emp
SELECT max(salary, 2), min(salary, 3) FROM emp
SELECT avg(hired - DATE '2020-01-01'), avg(seen), median(hired) FROM emp
SELECT date_trunc('month', hired), date_trunc('week', seen), date_trunc('quarter', seen)::date, date_trunc('year', hired)::text FROM emp
SELECT extract(dow FROM hired), extract(epoch FROM seen), extract(week FROM hired), extract(doy FROM seen), date_part('quarter', hired), extract('year' FROM hired) FROM emp
SELECT strftime(hired, '%Y-%m'), strftime(seen, '%d/%m/%Y %H:%M:%S'), strftime(seen, '%a %b %-d %I %p %j %U %W %y') FROM emp
SELECT strptime('03/04/2024', '%m/%d/%Y'), try_strptime('x', '%Y'), strptime('2024-01-02 03:04', '%Y-%m-%d %H:%M')
SELECT date_diff('day', hired, seen), datediff('month', hired, seen), date_diff('year', hired, seen), date_diff('hour', hired, seen), date_diff('week', hired, seen), date_diff('quarter', hired, seen) FROM emp
SELECT date_sub('month', hired, seen), date_sub('day', hired, seen), age(seen, hired)::text FROM emp
SELECT hired + 30, hired - INTERVAL '1 month', hired + INTERVAL (emp_id) DAY, seen + emp_id * INTERVAL '1 hour', seen - INTERVAL '1.5 hours', hired + INTERVAL '1 year 2 months' FROM emp
SELECT seen::date, seen::time, seen::text, hired::timestamp, hired::text, (seen - hired)::text FROM emp
SELECT * FROM emp WHERE seen >= '2024-02-29' AND hired BETWEEN '2020-01-01' AND '2022-12-31'
SELECT * FROM emp WHERE hired IN ('2022-07-04', '2019-01-31') OR hired > '2023-01-01 10:00:00'
SELECT * FROM emp WHERE seen - hired > INTERVAL '1000 days'
SELECT extract(epoch FROM seen - hired) / 3600, extract(day FROM seen - hired), epoch(seen), epoch_ms(seen) FROM emp
SELECT time_bucket(INTERVAL '15 minutes', seen), time_bucket(INTERVAL 1 WEEK, hired), time_bucket(INTERVAL '3 months', hired) FROM emp
SELECT last_day(hired), dayname(hired), monthname(hired), make_date(year(hired), month(hired), 1), dayofweek(hired), yearweek(hired) FROM emp
SELECT * FROM generate_series(DATE '2024-01-01', DATE '2024-04-01', INTERVAL 1 MONTH)
SELECT d::date AS day, count(emp_id) FROM generate_series(TIMESTAMP '2022-07-03', TIMESTAMP '2022-07-05', INTERVAL '1 day') t(d) LEFT JOIN emp ON hired = d GROUP BY 1
SELECT unnest(generate_series(1, 3)) AS i, generate_series(1, 2)
SELECT t.a FROM (SELECT unnest([{'a': 1, 'b': 2}]) AS t)
SELECT to_timestamp(1700000000), to_timestamp(1700000000)::date, make_timestamp(2024, 1, 2, 3, 4, 5.5), epoch_ms(1700000000000)
SELECT greatest(hired, seen), least(salary, 55, NULL), coalesce(hired, '2000-01-01'), coalesce(seen, hired), nullif(dept, 1) FROM emp
SELECT CASE WHEN salary > 60 THEN 'high' WHEN salary > 45 THEN 'mid' END AS band, count(*) FROM emp GROUP BY band ORDER BY band
SELECT CASE WHEN n <> 0 THEN 10 // n ELSE 0 END, CASE WHEN n > 0 THEN ln(n) END, CASE WHEN n >= 0 THEN sqrt(n) END FROM num
SELECT CASE WHEN s SIMILAR TO '[0-9]+' THEN s::int END, try_cast(s AS int), try_cast(s AS date), try_cast(s AS double), try_cast(s AS boolean) FROM txt
SELECT s::int FROM txt WHERE regexp_matches(s, '^\d+$')
SELECT printf('%05d|%s|%.2f', n, 'a', x), format('{} and {:.1f}', n, x), format('{:,}', 1234567) FROM num
SELECT chr(65), strip_accents('Dé'), reverse(s), repeat(s, 2), translate(s, 'ab', 'x'), replace(s, 'a', ''), right(s, 2), left(s, -1), right(s, -1) FROM txt
SELECT regexp_extract(s, '(\d+)-(\d+)', 2), regexp_extract_all(s, '\w+'), regexp_replace(s, '\s+', '_', 'g'), regexp_replace(s, '(a)(b)', '\2\1') FROM txt
SELECT split_part(s, ' ', 2), string_split(s, ' ')[1], string_split(s, ' ')[-1], s[1:2], s[2], len(string_split(s, '')), contains(s, 'b'), position('b' IN s) FROM txt
SELECT trim(BOTH 'a' FROM s), trim(LEADING FROM s), lpad(s, 5, '0'), concat(s, 1, NULL), s || 1, concat_ws('-', s, NULL, 2) FROM txt
SELECT lpad(emp_id::text, 3, '0'), 'Q' || quarter(hired), year(hired) || '-' || month(hired) FROM emp
SELECT s NOT ILIKE 'A%', s LIKE '%\%%' ESCAPE '\', s LIKE 'a\_%', s ~ 'a.*', s !~ 'a.*', s NOT SIMILAR TO 'a.*' FROM txt
SELECT '{"a": {"b": [1, 2]}}'->'a'->>'b', json_extract_string('{"a": "x"}', '$.a'), ('{"a": 3}'::json->>'a')::int
SELECT pi(), exp(1), ln(2), log(100), log2(8), power(2, 10), sqrt(16), degrees(1), radians(90), atan2(1, 2), sin(1), cot(1), sinh(1), tanh(1)
SELECT floor(salary / 10) * 10 AS bucket, count(*) FROM emp GROUP BY 1 ORDER BY 1
SELECT floor(x)::text, x::text, (n / 2)::text, price::text, (price * 1.5)::text, 1e20::text, 1e-7::text, flag::text, round(x, 1)::text FROM num
SELECT tags::text, {'a': 1, 'b': 'x y'}::text FROM emp
SELECT name, rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w, ntile(3) OVER (ORDER BY emp_id) FROM emp WINDOW w AS (PARTITION BY dept ORDER BY salary DESC)
SELECT salary - lag(salary) OVER (ORDER BY emp_id), lead(salary, 2, 0) OVER (ORDER BY emp_id), last_value(salary IGNORE NULLS) OVER (ORDER BY emp_id), lag(salary IGNORE NULLS) OVER (ORDER BY emp_id) FROM emp
SELECT avg(salary) OVER (ORDER BY hired RANGE BETWEEN INTERVAL 400 DAYS PRECEDING AND CURRENT ROW), sum(salary) OVER (ORDER BY emp_id ROWS 2 PRECEDING), count(DISTINCT salary) OVER (PARTITION BY dept), median(salary) OVER (ORDER BY emp_id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM emp
SELECT sum(salary) OVER (ORDER BY salary GROUPS BETWEEN 1 PRECEDING AND CURRENT ROW), avg(salary) OVER (PARTITION BY dept ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW), count(*) OVER (ORDER BY salary RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW EXCLUDE TIES), max(emp_id) OVER (ORDER BY salary RANGE UNBOUNDED PRECEDING EXCLUDE GROUP) FROM emp
SELECT string_agg(name, ',') OVER (ORDER BY emp_id), list(emp_id) OVER (ORDER BY emp_id ROWS 1 PRECEDING), sum(salary) FILTER (dept = 1) OVER (ORDER BY emp_id), arg_max(name, emp_id) OVER (PARTITION BY dept) FROM emp
SELECT string_agg(name, ',' ORDER BY name DESC) OVER (PARTITION BY dept), first(name ORDER BY emp_id DESC) OVER (PARTITION BY dept) FROM emp
SELECT dept, boss, sum(salary), grouping(dept, boss) FROM emp GROUP BY ROLLUP (dept, boss) ORDER BY ALL
SELECT coalesce(dept::text, 'Total') AS d, sum(salary) FROM emp GROUP BY CUBE (dept) HAVING sum(salary) > 50
SELECT * FROM emp QUALIFY row_number() OVER (PARTITION BY dept ORDER BY salary DESC NULLS LAST, emp_id) = 1
SELECT dept, sum(salary) s, rank() OVER (ORDER BY s DESC) r FROM emp GROUP BY dept QUALIFY r <= 2
SELECT DISTINCT ON (dept) * FROM emp ORDER BY dept, salary DESC, emp_id
SELECT name FROM emp ORDER BY emp_id OFFSET 2 ROWS FETCH FIRST 3 ROWS ONLY
SELECT name FROM emp ORDER BY emp_id LIMIT (SELECT count(*) FROM dept)
SELECT * FROM emp e WHERE salary > (SELECT avg(salary) FROM emp WHERE dept = e.dept) AND NOT EXISTS (SELECT 1 FROM site s WHERE s.dept = e.dept AND city = 'Pune')
SELECT title, (SELECT name FROM emp WHERE dept = d.dept ORDER BY salary DESC, emp_id LIMIT 1), ARRAY(SELECT name FROM emp WHERE dept = d.dept ORDER BY emp_id) FROM dept d
SELECT * FROM dept d LEFT JOIN LATERAL (SELECT name FROM emp WHERE dept = d.dept ORDER BY emp_id LIMIT 2) e ON true
SELECT * FROM emp WHERE (dept, salary) IN (SELECT dept, max(salary) FROM emp GROUP BY dept)
SELECT * FROM dept FULL JOIN site USING (dept) LEFT JOIN emp USING (dept)
SELECT count(), count(1), count(NULL) FROM emp
SELECT * FROM dept WHERE dept = '1' OR dept IN ('2', '3')
SELECT * FROM txt WHERE try_cast(s AS int) = 12 OR s = '12'
SELECT dept FROM dept UNION ALL SELECT 'x'
SELECT 1 AS a, 'x' AS b UNION ALL BY NAME SELECT 2.5 AS c, 3 AS a
SELECT hired FROM emp UNION SELECT '2020-01-01'
SELECT * FROM main.dept
SELECT main.dept.title FROM dept
SELECT 1 AS a FROM emp ORDER BY a + emp_id
SELECT 'true'::boolean, 't'::boolean, 'yes'::boolean, ' 12 '::int, '1e3'::double, '2024-1-2'::date, '2024-01-02T03:04:05Z'::timestamp, '2024-01-02 03:04:05+02'::timestamptz, '2024/01/02'::date
SELECT date_add(hired, INTERVAL 1 MONTH), date_part('epoch', hired), date_part('year', age(seen, hired)), to_days(3), INTERVAL '1' HOUR * 2.5, INTERVAL '90' MINUTE FROM emp
SELECT bool_and(salary > 40), any_value(dept), first(name ORDER BY hired DESC), last(name ORDER BY emp_id), stddev(salary), corr(salary, emp_id), percentile_cont(0.5) WITHIN GROUP (ORDER BY salary), mode() WITHIN GROUP (ORDER BY dept) FROM emp
SELECT * FROM emp e ASOF JOIN (SELECT hired AS h, emp_id AS k FROM emp WHERE emp_id < 4) p ON e.hired >= p.h
SELECT * FROM (SELECT * FROM emp ORDER BY salary DESC, emp_id) LIMIT 2
WITH a AS MATERIALIZED (SELECT * FROM dept), b AS NOT MATERIALIZED (FROM a) FROM b
SELECT 5 BETWEEN n AND x, n IN (1, 2.5, NULL), n NOT IN (1, NULL), x = 2.5, price = 2.5, price > x FROM num
SELECT nullif(n, 0), x / nullif(n, 0), if(n > 0, 'p', NULL), ifnull(x, 0), coalesce(price, 0), coalesce(price, x) FROM num

-- PIVOT and UNPIVOT
PIVOT emp ON dept IN (1, 2) USING sum(salary) GROUP BY boss
PIVOT (SELECT dept, boss, salary FROM emp) ON dept IN (1, 2 AS two, NULL) USING sum(salary) AS total, count(*) AS n ORDER BY boss LIMIT 3
PIVOT site ON city IN ('Oslo', 'Lima')
WITH e AS (SELECT dept, boss, salary, year(hired) AS y FROM emp) PIVOT e ON dept IN (1, 2), y IN (2020, 2021) USING max(salary)
SELECT * FROM (SELECT dept, boss, salary FROM emp) PIVOT (sum(salary) FOR dept IN (1, 2))
SELECT p.one + p.two AS s FROM (SELECT dept, salary FROM emp) e PIVOT (avg(salary) FOR dept IN (1 AS one, 2 AS two)) AS p
SELECT * FROM emp JOIN dept USING (dept) PIVOT (sum(salary) AS pay FOR title IN ('Sales', 'Labs') boss IN (1, 4) GROUP BY budget)
SELECT * FROM (PIVOT site ON city IN ('Oslo', 'Pune') USING count(*)) WHERE dept > 0
UNPIVOT (SELECT emp_id, dept, boss FROM emp) ON dept, boss INTO NAME k VALUE v
UNPIVOT num ON COLUMNS(* EXCLUDE (flag, price))
UNPIVOT dept ON dept, budget INTO NAME name VALUE value ORDER BY title, name
SELECT * FROM (SELECT emp_id, dept, boss FROM emp) UNPIVOT (v FOR k IN (dept, boss))
SELECT k, count(*), sum(v) FROM dept UNPIVOT INCLUDE NULLS (v FOR k IN (dept AS 'd', budget)) u GROUP BY u.k

-- COLUMNS, reports and samples
SELECT COLUMNS('.*e$') FROM dept
SELECT max(COLUMNS(*)) FROM dept
SELECT count(COLUMNS(* EXCLUDE (title))) AS "n_\0", count(*) FROM dept
SELECT coalesce(COLUMNS(['n', 'x']), 0) * 2 FROM num
SELECT min(COLUMNS(d.*)) FROM dept d, site
SELECT column_name, column_type FROM (DESCRIBE emp)
SELECT column_name, column_type FROM (DESCRIBE SELECT *, {'a': n, 'b': [x]} AS s, map([n], ['a']) AS m, now() AS z, INTERVAL 1 DAY AS i, 'a'::blob AS b, 1::tinyint AS t FROM num)
SELECT column_name, column_type, min, max, count, null_percentage FROM (SUMMARIZE dept)
SELECT count(*) FROM emp USING SAMPLE 3
SELECT count(*) FROM emp WHERE dept = 1 USING SAMPLE 100%
SELECT count(*) FROM (SELECT * FROM emp USING SAMPLE 5 ROWS ORDER BY name)

-- Functions of lists, JSON and zones
SELECT unnest({'a': 1, 'b': {'c': 2}})
SELECT unnest([[{'a': 1, 'b': {'c': 2}}], [{'a': 3, 'b': NULL}]], recursive := true)
SELECT generate_subscripts(tags, 1), unnest(tags) FROM emp
SELECT regexp_split_to_table(s, ' ') FROM txt WHERE s LIKE 'a%'
SELECT quantile_disc(salary, [0.25, 0.75]) FROM emp
SELECT strptime(s, ['%Y-%m-%d', '%m/%d/%Y']), try_strptime(s, ['%Y', '%Y-%m-%d']) FROM (VALUES ('03/04/2024'), ('2024-01-02'), (NULL)) t(s)
SELECT typeof('a'), typeof(1.5), typeof(hired), typeof(tags), typeof(seen), typeof(dept) FROM emp
SELECT hour(seen AT TIME ZONE 'America/New_York'), (seen AT TIME ZONE 'Asia/Tokyo')::date, seen AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Tokyo' FROM emp
SELECT json_array_length('[1,[2]]'), json_array_length('{"a": [1]}', '$.a'), json_valid(s), json_exists('{"a": null}', '$.a') FROM txt
SELECT even(x), fdiv(n, 2), fmod(n, 2), hex(n::bigint), bin(n::bigint) FROM num
SELECT list_concat(tags, ['z'], tags), tags @> ['a', 'a'], ['a'] && tags, array_pop_back(tags), array_pop_front(tags), list_median([4, 1, NULL, 2]), list_aggregate([1, 2], 'median') FROM emp
SELECT unicode(s), regexp_escape('a.b'), days_in_month(DATE '2024-02-03') FROM txt
SELECT generate_series(TIMESTAMPTZ '2024-01-01 00:00:00+00', TIMESTAMPTZ '2024-01-02 00:00:00+00', INTERVAL 12 HOUR)

-- Corners
SELECT date_trunc('day', seen::timestamptz), seen::timestamptz > '2024-03-01', seen::timestamptz::text, seen::timestamptz - seen::timestamptz, strftime(seen::timestamptz, '%H:%M') FROM emp
SELECT seen::timestamptz > hired, coalesce(seen::timestamptz, seen), seen::timestamptz - seen, seen::timestamptz + INTERVAL 1 MONTH FROM emp
SELECT CASE WHEN dept = 1 THEN hired ELSE seen END, CASE WHEN dept = 1 THEN 1 ELSE 2.5 END, CASE WHEN dept = 1 THEN '2020-01-01' ELSE hired END, CASE dept WHEN NULL THEN 1 ELSE 0 END FROM emp
SELECT round(2.5), round(-2.5), round(2.675, 2), round(2.5::double), round(1234.5678, -2), round(0.285::double, 2), round(15, -1), round(1e17::double, 2)
SELECT round(avg(price), 2), round(sum(price) / count(*), 2), sum(price * n), sum(price) * 1.1, avg(price)::decimal(10, 2), sum(price) / sum(n), median(price), stddev(price) FROM num
SELECT try_cast('1,000' AS int), try_cast('' AS int), try_cast('12.7' AS int), try_cast('1e2' AS int), try_cast('NaN' AS double), try_cast(300 AS tinyint), try_cast('2024-02-30' AS date), try_cast('2024-02-03 10:00' AS date), try_cast('10:00' AS time), try_cast('20240203' AS date)
SELECT sum(salary) FILTER (WHERE false), count(*) FILTER (WHERE NULL), list(salary) FILTER (WHERE false), string_agg(name, ',') FILTER (WHERE false), count_if(false), stddev(1) FILTER (WHERE emp_id = 1), corr(salary, 1), bool_or(NULL::boolean) FROM emp
SELECT count(*), sum(n), list(n), max(n), count_if(n > 0), median(n), regr_count(n, x), product(n), approx_count_distinct(n) FROM num WHERE false
SELECT dept, count(*) FROM emp WHERE false GROUP BY ROLLUP (dept)
SELECT dept, (SELECT count(*) FROM site s WHERE s.dept = e.dept), (SELECT coalesce(sum(budget), -1) FROM dept d WHERE d.dept > e.dept) FROM emp e GROUP BY dept
SELECT name FROM emp e WHERE salary > ALL (SELECT salary FROM emp WHERE dept = e.dept AND emp_id <> e.emp_id)
SELECT name, dept NOT IN (SELECT dept FROM site WHERE city > e.name), EXISTS (SELECT 1 FROM emp WHERE boss = e.emp_id) FROM emp e
SELECT name, (SELECT count(*) + 1 FROM emp WHERE salary > e.salary), (SELECT sum(salary) FROM emp WHERE hired <= e.hired), (SELECT max(hired) FROM emp WHERE hired < e.hired) FROM emp e
SELECT e.name, m.name AS boss, e.salary - m.salary FROM emp e LEFT JOIN emp m ON e.boss = m.emp_id AND m.salary > 60 WHERE m.dept IS NULL OR m.dept = 1
SELECT * FROM dept d LEFT JOIN emp e ON e.dept = d.dept AND e.salary = (SELECT max(salary) FROM emp WHERE dept = d.dept)
SELECT * FROM dept d FULL JOIN site s ON d.dept < s.dept AND budget > 100
SELECT * FROM emp e JOIN (VALUES (0, 50, 'low'), (50, 70, 'mid'), (70, NULL, 'high')) b(lo, hi, band) ON salary >= lo AND (salary < hi OR hi IS NULL)
SELECT name, tag, n FROM emp LEFT JOIN unnest(tags) WITH ORDINALITY t(tag, n) ON true
SELECT tag, count(*) FROM (SELECT unnest(tags) AS tag FROM emp) GROUP BY ALL ORDER BY 2 DESC, 1
SELECT unnest(tags) AS tag, count(*) FROM emp GROUP BY tags
SELECT name, t.unnest FROM emp, unnest(tags) t
SELECT min(emp_id), count(*) FROM (SELECT *, emp_id - row_number() OVER (PARTITION BY dept ORDER BY emp_id) AS island FROM emp) GROUP BY dept, island
SELECT emp_id, sum(CASE WHEN gap > INTERVAL 30 DAY OR gap IS NULL THEN 1 ELSE 0 END) OVER (ORDER BY seen) AS session FROM (SELECT *, seen - lag(seen) OVER (ORDER BY seen) AS gap FROM emp)
SELECT year(hired) AS y, sum(salary) AS s, s - lag(s) OVER (ORDER BY y), round(100 * s / sum(s) OVER (), 1), sum(count(*)) OVER (ORDER BY y) FROM emp GROUP BY y ORDER BY y
SELECT sum(salary) OVER (ORDER BY salary DESC RANGE BETWEEN 10 PRECEDING AND 5 FOLLOWING), count(*) OVER (ORDER BY seen RANGE INTERVAL 1 MONTH PRECEDING), sum(salary) OVER (ORDER BY emp_id ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING), stddev(salary) OVER (ORDER BY emp_id ROWS 2 PRECEDING) FROM emp
SELECT quantile_cont(salary, 0.9) OVER (PARTITION BY dept), quantile_disc(salary, 0.5) OVER (), mode(dept) OVER (), count(DISTINCT dept) OVER (ORDER BY emp_id), row_number() OVER () FROM emp
SELECT DISTINCT dept, sum(salary) OVER (PARTITION BY dept) FROM emp ORDER BY 2 DESC NULLS LAST, 1
SELECT name FROM emp ORDER BY rank() OVER (ORDER BY salary DESC), emp_id
SELECT dept FROM emp GROUP BY dept ORDER BY count(*) DESC, min(name), dept
SELECT upper(name) AS name FROM emp ORDER BY name DESC
SELECT dept + 1 AS dept, count(*) FROM emp GROUP BY dept + 1 HAVING count(*) > 1 ORDER BY dept
SELECT dept % 2 AS dept, count(*) FROM emp GROUP BY dept
SELECT 'all' AS k, count(*) FROM emp GROUP BY k
SELECT 'all' AS k, count(*) FROM emp WHERE false GROUP BY ALL
SELECT CASE WHEN grouping(dept) = 1 THEN 'total' ELSE dept::text END, sum(dept), count(dept) FROM emp GROUP BY GROUPING SETS ((dept), ())
(SELECT name FROM emp ORDER BY salary DESC NULLS LAST, emp_id LIMIT 2) UNION ALL (SELECT title FROM dept ORDER BY title LIMIT 1) ORDER BY 1
SELECT dept FROM emp EXCEPT ALL SELECT dept FROM site INTERSECT SELECT dept FROM dept
SELECT n FROM num UNION SELECT price FROM num UNION SELECT NULL
SELECT hired FROM emp UNION ALL SELECT seen FROM emp
SELECT DATE '2024-01-31' + INTERVAL 1 MONTH, DATE '2024-03-31' - INTERVAL '1' MONTH, DATE '2024-02-29' + INTERVAL 1 YEAR, TIME '23:00' + INTERVAL 2 HOUR, DATE '2024-01-01' - DATE '2023-01-01', INTERVAL '1 day' > INTERVAL '23 hours', INTERVAL '1:30:00', INTERVAL '2 weeks', -INTERVAL 3 DAY
SELECT (date_trunc('month', hired) + INTERVAL '1 month' - INTERVAL '1 day')::date, hired - dayofweek(hired)::int, date_trunc('month', hired) = DATE '2022-07-01', date_trunc('month', hired) - date_trunc('year', hired), date_trunc('month', hired) + 1 * INTERVAL 1 DAY FROM emp
SELECT date_trunc('month', hired)::date - hired, datediff('day', '2020-01-01', hired), year('2024-05-06'::date), date_part('hour', seen), epoch(hired), (seen::date - hired) / 7, (seen::date - hired) // 365 FROM emp
SELECT substr(s, 0, 2), substr(s, -2), substring(s FROM 2), substring(s, 2, 100), left(s, 0), s[-3:], upper(s), length(s), instr(s, ''), replace(s, '', 'x'), s LIKE '', s < 'a', ltrim(s), s || NULL FROM txt
SELECT regexp_replace(s, '[^a-z]', '', 'gi'), regexp_extract(s, '[a-z]+'), regexp_matches(s, '(?i)AB'), regexp_split_to_array(s, '\s+'), regexp_replace(s, '^', '>'), regexp_replace(s, 'x*', '-', 'g'), regexp_extract(s, '(z)?', 1) FROM txt
SELECT [1, 2, 3][2:], [1, 2, 3][:-2], [1, 2][5], list_filter(tags, x -> x > name), list_transform(tags, (x, i) -> x || i), list_position(tags, 'a'), list_sum([]::int[]), [1, 2] = [1, 2], [1, 2] < [1, 3], list_unique(tags) FROM emp
SELECT s.a, s['b'], (s).a, s.* FROM (SELECT {'a': n, 'b': x} AS s FROM num)
SELECT list({'n': name, 's': salary} ORDER BY emp_id)[1].n, (list(name ORDER BY salary DESC, emp_id))[1:2], max({'s': salary, 'n': name}).n, max((hired, emp_id)) IS NULL FROM emp WHERE salary > 0
SELECT NULL = NULL, NULL + 1, NULL AND false, NOT NULL, NULL IN (1), coalesce(NULL, NULL), NULL || 'a', upper(NULL), length(NULL), sum(NULL), max(NULL), round(NULL), NULL::int BETWEEN 1 AND 2, year(NULL::date), greatest(NULL, NULL)
SELECT 5 % -3, -5 // 2, 5.5 % 2, 2 ** -1, -2 ** 2, 2 ^ 3 ^ 2, 7 / 2 * 2, 1 - -1, 5 & 3, 1 << 4, ~1, 10 / 4.0, sqrt(4) = 2, 1e308 * 10
SELECT (n - avg(n) OVER ()) / stddev_pop(n) OVER (), n / sum(n) OVER (), exp(sum(ln(abs(n) + 1)) OVER (ORDER BY n)), least(greatest(n, 0), 10), n IS NOT NULL::int FROM num
SELECT * FROM range(3) a(i), LATERAL (SELECT i * 2 AS j) b, range(j) c(k)
SELECT a.dept, b.dept, a.* FROM dept a NATURAL FULL JOIN site b
FROM emp SELECT DISTINCT dept WHERE salary IS NOT NULL ORDER BY ALL DESC
SELECT name FROM emp WHERE lower(name) LIKE '%' || 'a' || '%' AND NOT dept IN (2, 3) AND (boss IS NULL) IS NOT TRUE AND salary
SELECT count(*) AS count, min(hired) AS date, max(name) AS text, 1 AS "from", 2 AS user, 3 AS rank, 4 AS timestamp, 5 AS position, 6 AS desc FROM emp
SELECT date, time, year, timestamp, value, key, type, name, position, rank, count, text, level, source, start, action, user, interval, range, rows, percent, filter, over, first, last FROM (VALUES (1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5)) t(date, time, year, timestamp, value, key, type, name, position, rank, count, text, level, source, start, action, user, interval, range, rows, percent, filter, over, first, last) ORDER BY date, time
