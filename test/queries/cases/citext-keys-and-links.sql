SELECT continent, topic = 'SPORT', count(*), count(DISTINCT handle), avg(n)
FROM members JOIN posts ON author = handle JOIN countries ON code = country
JOIN (SELECT author, count(*) AS n FROM posts GROUP BY author HAVING min(topic) < 'T') busy USING (author)
GROUP BY 1, topic
