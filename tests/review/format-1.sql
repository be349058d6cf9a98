PRAGMA user_version = 1;
CREATE TABLE records (kind TEXT, name TEXT, json TEXT NOT NULL, PRIMARY KEY (kind, name));
INSERT INTO records VALUES
('job', '', '{"photos":{"a.jpg":"/photos/a.jpg"},"groups":{"bee":["a.jpg"]},"formats":["coco"],"val":0.2}'),
('numbers', 'written', '0'),
('proposals', 'a.jpg', '[{"label":"bee","pose":"","box":[20,0,30,9],"score":0.5}]'),
('sample', 'a.jpg', '[["a.jpg"],[{"label":"bee","pose":"","box":[20,0,30,9],"score":0.5}],0.5]'),
('edits', 'a.jpg', '{"kept":[{"label":"bee","pose":"","box":[1,2,9,8],"score":1.0,"source":"user","mask":[[1,2,9,2,9,8]]}],"rejected":[{"label":"bee","pose":"","box":[20,0,30,9],"score":1.0,"source":"user"}],"finished":true,"instead":true,"digest":"0f","version":3}');
