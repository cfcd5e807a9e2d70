SELECT sum(999999999::float8), variance(999999999), sum(1e19::numeric) FROM visits
