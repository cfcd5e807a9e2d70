SELECT count(*) FROM people WHERE prefs['list']['0'] = '1' AND prefs['list'][1] = '7'
