-- Schema version 1. Every session here was played by a script or a mock model.
PRAGMA application_id = 1129599566;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE drafts (
    session TEXT PRIMARY KEY REFERENCES sessions (id),
    text TEXT NOT NULL,
    file TEXT NOT NULL,
    active REAL NOT NULL
);
INSERT INTO "drafts" VALUES('f11c8eead9bcf7e3','cat $FILE',':edit c
new',6.45309900028223637491e-03);
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions (id),
    turn INTEGER NOT NULL,
    kind TEXT NOT NULL,
    actor TEXT NOT NULL,
    at REAL,
    active REAL,
    data TEXT NOT NULL
);
INSERT INTO "events" VALUES(1,'16aba292370c3c21',0,'started','codeturn',1.79819911435024046893e+09,0.0,'{"kind":"started","id":"16aba292370c3c21","task":{"name":"test/bash","language":"bash","instructions":"Print a.txt."},"task_hash":"63423815782335d9a6a7da083644566203f3ad3d80d4d6c7b57404d50a178dc4","player":{"kind":"script","name":"script"},"rules":{"name":"standard","max_turns":30,"timeout":1.0,"time_limit":null,"max_output":16000,"max_checks":3,"feedback":"tests"},"provenance":{"version":"0.1.0","backend":"local","image":null,"python":"3.11.7","limits":{"memory_mb":1024,"disk_mb":256,"processes":128}},"at":1798199114.3502405,"active":0.0}');
INSERT INTO "events" VALUES(2,'16aba292370c3c21',1,'acted','script',1.79819911435208129885e+09,0.0001,'{"kind":"acted","action":":edit b\né\n","actor":{"kind":"script","name":"script"},"at":1798199114.3520813,"active":0.0001}');
INSERT INTO "events" VALUES(3,'16aba292370c3c21',1,'observed','codeturn',1.79819911435373425484e+09,0.0018,'{"kind":"observed","outcome":{"exit_code":0,"files":[{"path":"/work/b","kind":"added","type":"file","mode":420,"digest":"edd3a863872a04239eb29ad4bc12fc892b3d4ae57cc7e786a3697816f8e141c2","diff":"@@ -0,0 +1 @@\n+é\n"}]},"at":1798199114.3537343,"active":0.0018}');
INSERT INTO "events" VALUES(4,'16aba292370c3c21',2,'acted','script',1.79819911435390138621e+09,0.0019,'{"kind":"acted","action":":nonsense","actor":{"kind":"script","name":"script"},"at":1798199114.3539014,"active":0.0019}');
INSERT INTO "events" VALUES(5,'16aba292370c3c21',2,'observed','codeturn',1.79819911435396695138e+09,0.002,'{"kind":"observed","outcome":{"notes":["There is no command `:nonsense`. The commands are :check, :submit, :give-up, :view, :edit, :solution, :run."],"invalid":true},"at":1798199114.353967,"active":0.002}');
INSERT INTO "events" VALUES(6,'16aba292370c3c21',3,'acted','script',1.7981991143540418148e+09,0.0021,'{"kind":"acted","action":"rm b; sleep 9","actor":{"kind":"script","name":"script"},"at":1798199114.3540418,"active":0.0021}');
INSERT INTO "events" VALUES(7,'16aba292370c3c21',3,'observed','codeturn',1.79819911536231303219e+09,1.0104,'{"kind":"observed","outcome":{"exit_code":130,"duration":1.0002856229998542,"stopped":"timeout","files":[{"path":"/work/b","kind":"removed","type":"file","diff":"@@ -1 +0,0 @@\n-é\n"}],"notes":["Stopped: it ran for longer than 1 s."]},"at":1798199115.362313,"active":1.0104}');
INSERT INTO "events" VALUES(8,'16aba292370c3c21',4,'acted','script',1.79819911536288642886e+09,1.0109,'{"kind":"acted","action":":check","actor":{"kind":"script","name":"script"},"at":1798199115.3628864,"active":1.0109}');
INSERT INTO "events" VALUES(9,'16aba292370c3c21',4,'observed','codeturn',1.7981991155473153591e+09,1.1954,'{"kind":"observed","outcome":{"output":"The check failed.\npass: files\nfail: output\n    The command of turn 3 did not finish.\n","score":0.0,"results":[{"name":"files","status":"pass"},{"name":"output","status":"fail","message":"The command of turn 3 did not finish."}]},"at":1798199115.5473154,"active":1.1954}');
INSERT INTO "events" VALUES(10,'16aba292370c3c21',5,'acted','script',1.79819911554762959481e+09,1.1957,'{"kind":"acted","action":"cat a.txt","actor":{"kind":"script","name":"script"},"at":1798199115.5476296,"active":1.1957}');
INSERT INTO "events" VALUES(11,'16aba292370c3c21',5,'observed','codeturn',1.79819911555005955698e+09,1.1981,'{"kind":"observed","outcome":{"output":"hello\n","exit_code":0,"duration":0.001839504000145098,"digest":"2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824"},"at":1798199115.5500596,"active":1.1981}');
INSERT INTO "events" VALUES(12,'16aba292370c3c21',6,'acted','script',1.7981991155502123833e+09,1.1983,'{"kind":"acted","action":"ls","actor":{"kind":"script","name":"script"},"at":1798199115.5502124,"active":1.1983}');
INSERT INTO "events" VALUES(13,'16aba292370c3c21',6,'observed','codeturn',1.79819911555287051201e+09,1.2009,'{"kind":"observed","outcome":{"output":"a.txt\n","exit_code":0,"duration":0.0022002349996910198,"digest":"18b7cb099a9ea3f50ba899b5ba81e0d377a5f3b16f8f6eeb8b3e58cd4692b993"},"at":1798199115.5528705,"active":1.2009}');
INSERT INTO "events" VALUES(14,'16aba292370c3c21',6,'scored','codeturn',1.79819911555367779737e+09,1.2011,'{"kind":"scored","score":{"grader":"strict","version":1,"value":1.0,"results":[{"name":"files","status":"pass"},{"name":"output","status":"pass"}]},"at":1798199115.5536778,"active":1.2011}');
INSERT INTO "events" VALUES(15,'16aba292370c3c21',6,'ended','script',1.79819911555367779737e+09,1.2011,'{"kind":"ended","status":"submitted","solved":true,"answer_turn":5,"actor":{"kind":"script","name":"script"},"at":1798199115.5536778,"active":1.2011}');
INSERT INTO "events" VALUES(16,'5cd2743a34cbdb60',0,'started','codeturn',1.79819911565570044516e+09,0.0,'{"kind":"started","id":"5cd2743a34cbdb60","task":{"name":"test/sql","language":"sql","instructions":"List the fruit."},"task_hash":"2a8709d77d404364d968aaac698074d902fe4abfa247eb4ace9826be48ab51c2","player":{"kind":"script","name":"script"},"rules":{"name":"standard","max_turns":30,"timeout":30.0,"time_limit":null,"max_output":16000,"max_checks":3,"feedback":"tests"},"provenance":{"version":"0.1.0","backend":"local","image":null,"python":"3.11.7","limits":{"memory_mb":1024,"disk_mb":256,"processes":128}},"at":1798199115.6557004,"active":0.0}');
INSERT INTO "events" VALUES(17,'5cd2743a34cbdb60',1,'acted','script',1.79819911565640068052e+09,0.0001,'{"kind":"acted","action":"DELETE FROM fruit WHERE id > 2","actor":{"kind":"script","name":"script"},"at":1798199115.6564007,"active":0.0001}');
INSERT INTO "events" VALUES(18,'5cd2743a34cbdb60',1,'observed','codeturn',1.79819911567113947868e+09,0.0148,'{"kind":"observed","outcome":{"output":"OK, 3 rows changed\n","exit_code":0,"duration":0.001739672999974573,"digest":"ea04c92a84483a26582ed18a0983d920fb270ec4b2307c13edc3424c812a7350","tables":[{"name":"fruit","kind":"modified","rows_added":0,"rows_removed":3,"diff":"-3, ''fig'', 5.0, 2\n-4, ''plum'', 1.0, None\n-5, ''lime'', None, 2\n"}]},"at":1798199115.6711395,"active":0.0148}');
INSERT INTO "events" VALUES(19,'5cd2743a34cbdb60',2,'acted','script',1.79819911567148208613e+09,0.0152,'{"kind":"acted","action":"SELECT name, price FROM fruit","actor":{"kind":"script","name":"script"},"at":1798199115.671482,"active":0.0152}');
INSERT INTO "events" VALUES(20,'5cd2743a34cbdb60',2,'observed','codeturn',1.798199115672743082e+09,0.0164,'{"kind":"observed","outcome":{"output":"name  | price\n------+------\napple |   2.0\npear  |   2.0\n(2 rows)\n","exit_code":0,"duration":0.0004511480001383461,"table":{"columns":["name","price"],"rows":[["apple",2.0],["pear",2.0]],"total":2}},"at":1798199115.672743,"active":0.0164}');
INSERT INTO "events" VALUES(21,'5cd2743a34cbdb60',2,'scored','codeturn',1.79819911589995241169e+09,0.0166,'{"kind":"scored","score":{"grader":"strict","version":1,"value":0.0,"results":[{"name":"columns","status":"fail","message":"The number of columns is wrong."},{"name":"rows","status":"fail","message":"The rows are not the ones that the task asks for."}]},"at":1798199115.8999524,"active":0.0166}');
INSERT INTO "events" VALUES(22,'5cd2743a34cbdb60',2,'ended','script',1.79819911589995241169e+09,0.0166,'{"kind":"ended","status":"submitted","solved":false,"actor":{"kind":"script","name":"script"},"at":1798199115.8999524,"active":0.0166}');
INSERT INTO "events" VALUES(23,'011a1aa2465196b4',0,'started','codeturn',1.79819911604307746885e+09,0.0,'{"kind":"started","id":"011a1aa2465196b4","task":{"name":"test/python","language":"python","instructions":"Write `double(x)`."},"task_hash":"fae4e11144565e9ec91c87787b6df5a44414af6b4a243341346b85ef2bd7495c","player":{"kind":"script","name":"script"},"rules":{"name":"standard","max_turns":30,"timeout":30.0,"time_limit":null,"max_output":16000,"max_checks":3,"feedback":"tests"},"provenance":{"version":"0.1.0","backend":"local","image":null,"python":"3.11.7","limits":{"memory_mb":1024,"disk_mb":256,"processes":128}},"at":1798199116.0430775,"active":0.0}');
INSERT INTO "events" VALUES(24,'011a1aa2465196b4',1,'acted','script',1.79819911604378294945e+09,0.0001,'{"kind":"acted","action":"def double(x): return x * x","actor":{"kind":"script","name":"script"},"at":1798199116.043783,"active":0.0001}');
INSERT INTO "events" VALUES(25,'011a1aa2465196b4',1,'observed','codeturn',1.79819911605221843722e+09,0.0085,'{"kind":"observed","outcome":{"exit_code":0,"duration":0.00038857399977132445,"lines_run":1,"solution":"def double(x): return x * x\n"},"at":1798199116.0522184,"active":0.0085}');
INSERT INTO "events" VALUES(26,'011a1aa2465196b4',1,'scored','codeturn',1.79819911605244278909e+09,0.0087,'{"kind":"scored","score":{"grader":"strict","version":1,"value":0.0},"at":1798199116.0524428,"active":0.0087}');
INSERT INTO "events" VALUES(27,'011a1aa2465196b4',1,'ended','script',1.79819911605244278909e+09,0.0087,'{"kind":"ended","status":"gave-up","solved":false,"actor":{"kind":"script","name":"script"},"at":1798199116.0524428,"active":0.0087}');
INSERT INTO "events" VALUES(28,'7b6a50ba646bc16d',0,'started','codeturn',1.79819911616917371753e+09,0.0,'{"kind":"started","id":"7b6a50ba646bc16d","task":{"name":"test/bash","language":"bash","instructions":"Print a.txt."},"task_hash":"2e343f4939e5250b3a2cff69c85be1dd2fd9cf62b3fb5934c9910f54d9ced594","player":{"kind":"script","name":"script"},"rules":{"name":"standard","max_turns":30,"timeout":30.0,"time_limit":null,"max_output":16000,"max_checks":3,"feedback":"tests"},"provenance":{"version":"0.1.0","backend":"local","image":null,"python":"3.11.7","limits":{"memory_mb":1024,"disk_mb":256,"processes":128}},"at":1798199116.1691737,"active":0.0}');
INSERT INTO "events" VALUES(29,'7b6a50ba646bc16d',0,'ended','codeturn',1.7981991163091378212e+09,0.0001,'{"kind":"ended","status":"error","solved":null,"reason":"test/bash cannot be graded here. Its reference failed: exit code 1","at":1798199116.3091378,"active":0.0001}');
INSERT INTO "events" VALUES(30,'d69dd1f41632e809',0,'started','codeturn',1.79819911643084478372e+09,0.0,'{"kind":"started","id":"d69dd1f41632e809","task":{"name":"test/bash","language":"bash","instructions":"Print a.txt."},"task_hash":"63423815782335d9a6a7da083644566203f3ad3d80d4d6c7b57404d50a178dc4","player":{"kind":"model","name":"mock"},"rules":{"name":"standard","max_turns":30,"timeout":30.0,"time_limit":null,"max_output":16000,"max_checks":3,"feedback":"tests"},"provenance":{"version":"0.1.0","backend":"local","image":null,"python":"3.11.7","limits":{"memory_mb":1024,"disk_mb":256,"processes":128}},"settings":{"model":"mock","api_base":"http://127.0.0.1:40435/v1","temperature":null,"max_tokens":null,"prompt":1},"work":"58dc6220463e5cdb9646cfae158987f967b6d88bb5823729e0e190b27bb81b77","at":1798199116.4308448,"active":0.0}');
INSERT INTO "events" VALUES(31,'d69dd1f41632e809',1,'replied','mock',1.79819912036838817602e+09,3.937,'{"kind":"replied","text":"Next:\n```\ncat a.txt\n```","sent":[{"role":"system","content":"You are solving a task in a Bash shell, turn by turn. State lasts between turns. There is no network. You have 30 turns, and one action may run for 30 seconds. The files as you leave them are graded, and so is the output of your last command if the task asks you to print something. Keep scratch files in /tmp.\n\nAn action is code to run, or one of these commands:\n\n- `:submit`: hand in your work. `:submit N` takes the answer from turn N\n- `:check`: test your work, at most 3 times\n- `:edit PATH`: replace a file with the lines below it\n- `:view PATH`: show a file\n- `:give-up`: stop without an answer\n\nIn each reply, think briefly, then give exactly one action in a fenced code block. You will then see its result. For example:\n\n```bash\nls -l\n```"},{"role":"user","content":"Print a.txt."}],"reasoning":"Print it.","finish_reason":"stop","usage":{"input_tokens":100,"output_tokens":20},"duration":3.936838623999847,"actor":{"kind":"model","name":"mock"},"at":1798199120.3683882,"active":3.937}');
INSERT INTO "events" VALUES(32,'d69dd1f41632e809',1,'acted','mock',1.79819912037064981455e+09,3.9393,'{"kind":"acted","action":"cat a.txt","actor":{"kind":"model","name":"mock"},"at":1798199120.3706498,"active":3.9393}');
INSERT INTO "events" VALUES(33,'d69dd1f41632e809',1,'observed','codeturn',1.79819912037776088713e+09,3.9464,'{"kind":"observed","outcome":{"output":"hello\n","exit_code":0,"duration":0.0016551359999539272,"digest":"2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824"},"at":1798199120.377761,"active":3.9464}');
INSERT INTO "events" VALUES(34,'d69dd1f41632e809',2,'replied','mock',1.79819912039019966123e+09,3.9588,'{"kind":"replied","text":":submit","sent":[{"role":"assistant","content":"Next:\n```\ncat a.txt\n```"},{"role":"user","content":"hello\n[turn 1; 29 left]"}],"finish_reason":"stop","usage":{"input_tokens":100,"output_tokens":20},"duration":0.012113888999920164,"actor":{"kind":"model","name":"mock"},"at":1798199120.3901997,"active":3.9588}');
INSERT INTO "events" VALUES(35,'d69dd1f41632e809',1,'scored','codeturn',1.79819912055501461025e+09,3.9627,'{"kind":"scored","score":{"grader":"strict","version":1,"value":1.0,"results":[{"name":"files","status":"pass"},{"name":"output","status":"pass"}]},"at":1798199120.5550146,"active":3.9627}');
INSERT INTO "events" VALUES(36,'d69dd1f41632e809',1,'ended','mock',1.79819912055501461025e+09,3.9627,'{"kind":"ended","status":"submitted","solved":true,"actor":{"kind":"model","name":"mock"},"at":1798199120.5550146,"active":3.9627}');
INSERT INTO "events" VALUES(37,'f11c8eead9bcf7e3',0,'started','codeturn',1.79819912070294666292e+09,0.0,'{"kind":"started","id":"f11c8eead9bcf7e3","task":{"name":"test/bash","language":"bash","instructions":"Print a.txt."},"task_hash":"63423815782335d9a6a7da083644566203f3ad3d80d4d6c7b57404d50a178dc4","player":{"kind":"script","name":"script"},"rules":{"name":"standard","max_turns":30,"timeout":30.0,"time_limit":null,"max_output":16000,"max_checks":3,"feedback":"tests"},"provenance":{"version":"0.1.0","backend":"local","image":null,"python":"3.11.7","limits":{"memory_mb":1024,"disk_mb":256,"processes":128}},"at":1798199120.7029467,"active":0.0}');
INSERT INTO "events" VALUES(38,'f11c8eead9bcf7e3',1,'acted','script',1.79819912070354580874e+09,0.0,'{"kind":"acted","action":"FILE=a.txt","actor":{"kind":"script","name":"script"},"at":1798199120.7035458,"active":0.0}');
INSERT INTO "events" VALUES(39,'f11c8eead9bcf7e3',1,'observed','codeturn',1.79819912070883822438e+09,0.0053,'{"kind":"observed","outcome":{"exit_code":0,"duration":0.00033974099960687454},"at":1798199120.7088382,"active":0.0053}');
INSERT INTO "events" VALUES(40,'f11c8eead9bcf7e3',1,'paused','codeturn',1.79819912070905184742e+09,0.0056,'{"kind":"paused","reason":"pause","at":1798199120.7090518,"active":0.0056}');
INSERT INTO "events" VALUES(41,'f11c8eead9bcf7e3',1,'resumed','codeturn',1.79819912071017026897e+09,0.0064,'{"kind":"resumed","at":1798199120.7101703,"active":0.0064}');
INSERT INTO "events" VALUES(42,'f11c8eead9bcf7e3',1,'paused','codeturn',1.79819912072611021993e+09,0.0064,'{"kind":"paused","reason":"left","at":1798199120.7261102,"active":0.0064}');
INSERT INTO "events" VALUES(43,'f11c8eead9bcf7e3',1,'restored','codeturn',1.79819912085369348528e+09,0.0064,'{"kind":"restored","provenance":{"version":"0.1.0","backend":"local","image":null,"python":"3.11.7","limits":{"memory_mb":1024,"disk_mb":256,"processes":128}},"at":1798199120.8536935,"active":0.0064}');
INSERT INTO "events" VALUES(44,'f11c8eead9bcf7e3',1,'paused','codeturn',1.79819912088697361944e+09,0.0073,'{"kind":"paused","reason":"left","at":1798199120.8869736,"active":0.0073}');
CREATE TABLE scores (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions (id),
    grader TEXT NOT NULL,
    version INTEGER NOT NULL,
    value REAL NOT NULL,
    at REAL
);
INSERT INTO "scores" VALUES(1,'16aba292370c3c21','strict',1,1.0,1.79819911555367779737e+09);
INSERT INTO "scores" VALUES(2,'5cd2743a34cbdb60','strict',1,0.0,1.79819911589995241169e+09);
INSERT INTO "scores" VALUES(3,'011a1aa2465196b4','strict',1,0.0,1.79819911605244278909e+09);
INSERT INTO "scores" VALUES(4,'d69dd1f41632e809','strict',1,1.0,1.79819912055501461025e+09);
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    task TEXT NOT NULL,
    task_hash TEXT NOT NULL REFERENCES tasks (hash),
    language TEXT NOT NULL,
    player TEXT NOT NULL,
    player_kind TEXT NOT NULL,
    rules TEXT NOT NULL,
    backend TEXT,
    work TEXT,
    parent TEXT REFERENCES sessions (id),
    started_at REAL,
    status TEXT NOT NULL DEFAULT 'open',
    solved INTEGER,
    mixed INTEGER NOT NULL DEFAULT 0,
    turn_count INTEGER NOT NULL DEFAULT 0,
    active REAL,
    input_tokens INTEGER,
    output_tokens INTEGER,
    cost REAL
);
INSERT INTO "sessions" VALUES('16aba292370c3c21','test/bash','63423815782335d9a6a7da083644566203f3ad3d80d4d6c7b57404d50a178dc4','bash','script','script','standard','local',NULL,NULL,1.79819911435024046893e+09,'submitted',1,0,6,1.2011,NULL,NULL,NULL);
INSERT INTO "sessions" VALUES('5cd2743a34cbdb60','test/sql','2a8709d77d404364d968aaac698074d902fe4abfa247eb4ace9826be48ab51c2','sql','script','script','standard','local',NULL,NULL,1.79819911565570044516e+09,'submitted',0,0,2,0.0166,NULL,NULL,NULL);
INSERT INTO "sessions" VALUES('011a1aa2465196b4','test/python','fae4e11144565e9ec91c87787b6df5a44414af6b4a243341346b85ef2bd7495c','python','script','script','standard','local',NULL,NULL,1.79819911604307746885e+09,'gave-up',0,0,1,0.0087,NULL,NULL,NULL);
INSERT INTO "sessions" VALUES('7b6a50ba646bc16d','test/bash','2e343f4939e5250b3a2cff69c85be1dd2fd9cf62b3fb5934c9910f54d9ced594','bash','script','script','standard','local',NULL,NULL,1.79819911616917371753e+09,'error',NULL,0,0,0.0001,NULL,NULL,NULL);
INSERT INTO "sessions" VALUES('d69dd1f41632e809','test/bash','63423815782335d9a6a7da083644566203f3ad3d80d4d6c7b57404d50a178dc4','bash','mock','model','standard','local','58dc6220463e5cdb9646cfae158987f967b6d88bb5823729e0e190b27bb81b77',NULL,1.79819911643084478372e+09,'submitted',1,0,1,3.9627,200,40,NULL);
INSERT INTO "sessions" VALUES('f11c8eead9bcf7e3','test/bash','63423815782335d9a6a7da083644566203f3ad3d80d4d6c7b57404d50a178dc4','bash','script','script','standard','local',NULL,NULL,1.79819912070294666292e+09,'open',NULL,0,1,0.0073,NULL,NULL,NULL);
CREATE TABLE tasks (
    hash TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    data TEXT NOT NULL
);
INSERT INTO "tasks" VALUES('63423815782335d9a6a7da083644566203f3ad3d80d4d6c7b57404d50a178dc4','test/bash','{"name":"test/bash","language":"bash","instructions":"Print a.txt.","reference":"cat a.txt","files":{"a.txt":"hello\n"}}');
INSERT INTO "tasks" VALUES('2a8709d77d404364d968aaac698074d902fe4abfa247eb4ace9826be48ab51c2','test/sql','{"name":"test/sql","language":"sql","instructions":"List the fruit.","reference":"SELECT name FROM fruit","database":"\nCREATE TABLE fruit (id INTEGER PRIMARY KEY, name TEXT NOT NULL, price REAL, crate INTEGER\n                    REFERENCES crate (id));\nCREATE TABLE crate (id INTEGER PRIMARY KEY, colour TEXT);\nINSERT INTO crate VALUES (1, ''red''), (2, ''blue'');\nINSERT INTO fruit VALUES (1, ''apple'', 2, 1), (2, ''pear'', 2, 1), (3, ''fig'', 5, 2),\n                         (4, ''plum'', 1, NULL), (5, ''lime'', NULL, 2);\n"}');
INSERT INTO "tasks" VALUES('fae4e11144565e9ec91c87787b6df5a44414af6b4a243341346b85ef2bd7495c','test/python','{"name":"test/python","language":"python","instructions":"Write `double(x)`.","reference":"def double(x):\n    return x + x\n","tests":"\nimport unittest\n\nclass Double(unittest.TestCase):\n    def test_zero(self):\n        self.assertEqual(double(0), 0)\n\n    def test_two(self):\n        self.assertEqual(double(2), 4)\n\n    def test_five(self):\n        self.assertEqual(double(5), 10)\n"}');
INSERT INTO "tasks" VALUES('2e343f4939e5250b3a2cff69c85be1dd2fd9cf62b3fb5934c9910f54d9ced594','test/bash','{"name":"test/bash","language":"bash","instructions":"Print a.txt.","reference":"false","files":{"a.txt":"hello\n"}}');
CREATE INDEX sessions_by_time ON sessions (started_at);
CREATE INDEX sessions_by_player ON sessions (player, task);
CREATE INDEX sessions_by_work ON sessions (work) WHERE work IS NOT NULL;
CREATE INDEX events_by_session ON events (session, turn);
CREATE TRIGGER events_are_append_only BEFORE UPDATE ON events
BEGIN
    SELECT RAISE(ABORT, 'events cannot be changed');
END;
CREATE INDEX scores_by_session ON scores (session);
CREATE VIEW turns AS
SELECT acted.session, acted.turn, acted.actor, acted.at, acted.active,
       json_extract(acted.data, '$.action') AS action,
       CASE WHEN seen.id THEN coalesce(json_extract(seen.data, '$.outcome.output'), '') END
           AS output,
       json_extract(seen.data, '$.outcome.exit_code') AS exit_code,
       json_extract(seen.data, '$.outcome.duration') AS duration,
       json_extract(seen.data, '$.outcome.stopped') AS stopped,
       coalesce(json_extract(seen.data, '$.outcome.invalid'), 0) AS invalid,
       json_extract(seen.data, '$.outcome.score') AS check_score
FROM events AS acted
LEFT JOIN events AS seen
    ON seen.session = acted.session AND seen.turn = acted.turn AND seen.kind = 'observed'
WHERE acted.kind = 'acted';
CREATE VIEW latest_scores AS
SELECT session, grader, version, value, at FROM scores
WHERE id = (SELECT max(id) FROM scores AS other
            WHERE other.session = scores.session AND other.grader = scores.grader);
COMMIT;
