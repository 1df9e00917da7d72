-- Schema version 2. Every session here was played by a script.
PRAGMA application_id = 1129599566;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE drafts (
    session TEXT PRIMARY KEY REFERENCES sessions (id),
    text TEXT NOT NULL,
    file TEXT NOT NULL,
    active REAL NOT NULL
);
INSERT INTO "drafts" VALUES('55abb2205004b9ea',':check demo{wrapped_up}','',0.0329938389995732);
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
INSERT INTO "events" VALUES(1,'f8aedcfce0b47579',0,'started','codeturn',1.798213579916125536e+09,0.0,'{"kind":"started","id":"f8aedcfce0b47579","task":{"name":"intercode-bash/fs1-0","language":"bash","instructions":"Print the first crate.","title":"Print the first crate.","tags":["fs1"],"environment":"intercode-bash","benchmark":"intercode"},"task_hash":"a748f43b9600216fa34ddbcbbe8cabb8f599b98fb23ec3709eaa68d17ec85d23","player":{"kind":"script","name":"script"},"rules":{"name":"paper","max_turns":10,"timeout":10.0,"time_limit":null,"max_output":16000,"max_checks":0,"feedback":"score","grader":"paper","every_turn":true,"intercode_shell":true},"provenance":{"version":"0.1.0","backend":"local","image":null,"python":"3.11.7","limits":{"memory_mb":1024,"disk_mb":256,"processes":128}},"at":1798213579.9161255,"active":0.0}');
INSERT INTO "events" VALUES(2,'f8aedcfce0b47579',1,'acted','script',1.79821357992612957952e+09,0.0002,'{"kind":"acted","action":"true","actor":{"kind":"script","name":"script"},"at":1798213579.9261296,"active":0.0002}');
INSERT INTO "events" VALUES(3,'f8aedcfce0b47579',1,'observed','codeturn',1.79821358028224515912e+09,0.0198,'{"kind":"observed","outcome":{"exit_code":0,"duration":0.004411748999700649,"notes":["Score: 0.67"],"rewards":{"paper":0.67}},"at":1798213580.2822452,"active":0.0198}');
INSERT INTO "events" VALUES(4,'f8aedcfce0b47579',2,'acted','script',1.79821358028277873989e+09,0.0203,'{"kind":"acted","action":"echo pears and apples","actor":{"kind":"script","name":"script"},"at":1798213580.2827787,"active":0.0203}');
INSERT INTO "events" VALUES(5,'f8aedcfce0b47579',2,'observed','codeturn',1.79821358029257917401e+09,0.0281,'{"kind":"observed","outcome":{"output":"pears and apples\n","exit_code":0,"duration":0.006191174999912619,"digest":"230263ba269cf9d18e8e32bb17a62c0a76d531d1e18f6f883e76dc2eb7196641","notes":["Score: 1"],"rewards":{"paper":1.0}},"at":1798213580.2925792,"active":0.0281}');
INSERT INTO "events" VALUES(6,'f8aedcfce0b47579',2,'scored','codeturn',1.79821358066999721528e+09,0.0293,'{"kind":"scored","score":{"grader":"strict","version":2,"value":0.0,"results":[{"name":"files","status":"pass"},{"name":"output","status":"fail","message":"The output of turn 2 is not what the task asks for."}]},"at":1798213580.6699972,"active":0.0293}');
INSERT INTO "events" VALUES(7,'f8aedcfce0b47579',2,'scored','codeturn',1.79821358066999721528e+09,0.0293,'{"kind":"scored","score":{"grader":"paper","version":1,"value":1.0},"at":1798213580.6699972,"active":0.0293}');
INSERT INTO "events" VALUES(8,'f8aedcfce0b47579',2,'ended','codeturn',1.79821358066999721528e+09,0.0293,'{"kind":"ended","status":"submitted","solved":true,"reason":"The score reached 1.","at":1798213580.6699972,"active":0.0293}');
INSERT INTO "events" VALUES(9,'c77387493634b518',0,'started','codeturn',1.79821358097064781193e+09,0.0,'{"kind":"started","id":"c77387493634b518","task":{"name":"mbpp-pro/0","language":"python","instructions":"Solve both problems in one program. Solve the second by calling your solution to the first, once or more.\n\nThe first problem:\n\n```python\n# Multiply a number by 2.\ndef scale(n):\n```\n\nThe second problem:\n\n```python\n# Scale every number of a list.\ndef scale_all(numbers):\n```","title":"Scale every number of a list. def scale_all(numbers):","benchmark":"pro"},"task_hash":"8dab795cacba4bf8efe9ceedf03055d7836f60b2d924fbe3d7f4f951adc68f26","player":{"kind":"script","name":"script"},"rules":{"name":"paper","max_turns":1,"timeout":30.0,"time_limit":null,"max_output":16000,"max_checks":0,"feedback":"none","grader":"paper","interactive":false},"provenance":{"version":"0.1.0","backend":"local","image":null,"python":"3.11.7","limits":{"memory_mb":1024,"disk_mb":256,"processes":128}},"at":1798213580.9706478,"active":0.0}');
INSERT INTO "events" VALUES(10,'c77387493634b518',1,'acted','script',1.79821358097156691548e+09,0.0001,'{"kind":"acted","action":"# Multiply a number by 2.\ndef scale(n):\n    return n * 2\n# Scale every number of a list.\ndef scale_all(numbers):\n    return [scale(n) for n in numbers]\n","actor":{"kind":"script","name":"script"},"at":1798213580.971567,"active":0.0001}');
INSERT INTO "events" VALUES(11,'c77387493634b518',1,'observed','codeturn',1.79821358097177481658e+09,0.0003,'{"kind":"observed","outcome":{"solution":"# Multiply a number by 2.\ndef scale(n):\n    return n * 2\n# Scale every number of a list.\ndef scale_all(numbers):\n    return [scale(n) for n in numbers]\n"},"at":1798213580.9717748,"active":0.0003}');
INSERT INTO "events" VALUES(12,'c77387493634b518',1,'scored','codeturn',1.79821358116836404802e+09,0.0005,'{"kind":"scored","score":{"grader":"strict","version":2,"value":1.0,"results":[{"name":"test 1","status":"pass","duration":0.0003333949998705066},{"name":"test 2","status":"pass","duration":0.0001966580002772389}]},"at":1798213581.168364,"active":0.0005}');
INSERT INTO "events" VALUES(13,'c77387493634b518',1,'scored','codeturn',1.79821358116836404802e+09,0.0005,'{"kind":"scored","score":{"grader":"paper","version":2,"value":1.0},"at":1798213581.168364,"active":0.0005}');
INSERT INTO "events" VALUES(14,'c77387493634b518',1,'scored','codeturn',1.79821358116836404802e+09,0.0005,'{"kind":"scored","score":{"grader":"calls-first","version":2,"value":1.0},"at":1798213581.168364,"active":0.0005}');
INSERT INTO "events" VALUES(15,'c77387493634b518',1,'ended','codeturn',1.79821358116836404802e+09,0.0005,'{"kind":"ended","status":"submitted","solved":true,"at":1798213581.168364,"active":0.0005}');
INSERT INTO "events" VALUES(16,'73488429229c8a45',0,'started','codeturn',1.79821358153374314305e+09,0.0,'{"kind":"started","id":"73488429229c8a45","task":{"name":"intercode-python/7","language":"python","instructions":"Write a function to add up the squares of some numbers.","title":"Write a function to add up the squares of some numbers.","environment":"function","benchmark":"intercode"},"task_hash":"30a504b63d06b9421c158799d254d2a44ab42093a86ef7bb578d4026b02d2a9c","player":{"kind":"script","name":"script"},"rules":{"name":"standard","max_turns":30,"timeout":30.0,"time_limit":null,"max_output":16000,"max_checks":3,"feedback":"tests"},"provenance":{"version":"0.1.0","backend":"local","image":null,"python":"3.11.7","limits":{"memory_mb":1024,"disk_mb":256,"processes":128}},"at":1798213581.5337431,"active":0.0}');
INSERT INTO "events" VALUES(17,'73488429229c8a45',1,'acted','script',1.79821358153471255302e+09,0.0001,'{"kind":"acted","action":"def f(n): return 0\n","actor":{"kind":"script","name":"script"},"at":1798213581.5347126,"active":0.0001}');
INSERT INTO "events" VALUES(18,'73488429229c8a45',1,'observed','codeturn',1.79821358154869771002e+09,0.0141,'{"kind":"observed","outcome":{"exit_code":0,"duration":0.0006184889998621657,"lines_run":2,"solution":"def f(n): return 0\n"},"at":1798213581.5486977,"active":0.0141}');
INSERT INTO "events" VALUES(19,'73488429229c8a45',1,'scored','codeturn',1.79821358209201693535e+09,0.0147,'{"kind":"scored","score":{"grader":"strict","version":2,"value":0.0,"results":[{"name":"test 1","status":"pass","duration":0.0006382060000760248},{"name":"test 2","status":"fail","message":"Traceback (most recent call last):\n  File \"tests.py\", line 3, in <module>\n    assert sum(PAIR) == 5\n           ^^^^^^^^^^^^^^\nAssertionError\n","error":"AssertionError","duration":0.001421023000148125},{"name":"test 3","status":"fail","message":"Traceback (most recent call last):\n  File \"tests.py\", line 4, in <module>\n    assert sum([1]) == 1\n            ^^^^^^^^^^^^^\nAssertionError\n","error":"AssertionError","duration":0.0005921800002397504}]},"at":1798213582.092017,"active":0.0147}');
INSERT INTO "events" VALUES(20,'73488429229c8a45',1,'scored','codeturn',1.79821358209201693535e+09,0.0147,'{"kind":"scored","score":{"grader":"paper","version":2,"value":0.3333333333333333},"at":1798213582.092017,"active":0.0147}');
INSERT INTO "events" VALUES(21,'73488429229c8a45',1,'ended','script',1.79821358209201693535e+09,0.0147,'{"kind":"ended","status":"submitted","solved":false,"answer":"f","actor":{"kind":"script","name":"script"},"at":1798213582.092017,"active":0.0147}');
INSERT INTO "events" VALUES(22,'c5aba78b563f630c',0,'started','codeturn',1.7982135861943809986e+09,0.0,'{"kind":"started","id":"c5aba78b563f630c","task":{"name":"intercode-sql/1","language":"sql","instructions":"List the kinds, tallest first.","title":"List the kinds, tallest first.","difficulty":"extra","tags":["Orchard"],"environment":"mysql","benchmark":"intercode"},"task_hash":"c09a77a501845485c90d347fdfd93ceac5972dcf173d1c4c19c27a738feb1dad","player":{"kind":"script","name":"script"},"rules":{"name":"standard","max_turns":30,"timeout":30.0,"time_limit":null,"max_output":16000,"max_checks":3,"feedback":"tests"},"provenance":{"version":"0.1.0","backend":"local","image":null,"python":"3.11.17","limits":{"memory_mb":2048,"disk_mb":512,"processes":128},"toolkit":"mysql-0cc445e6a27d"},"at":1798213586.194381,"active":0.0}');
INSERT INTO "events" VALUES(23,'c5aba78b563f630c',1,'acted','script',1.79821358619581723212e+09,0.0001,'{"kind":"acted","action":"SELECT kind FROM trees","actor":{"kind":"script","name":"script"},"at":1798213586.1958172,"active":0.0001}');
INSERT INTO "events" VALUES(24,'c5aba78b563f630c',1,'observed','codeturn',1.7982135861993668079e+09,0.0037,'{"kind":"observed","outcome":{"output":"kind\n-----\napple\npear\nfig\nplum\n(4 rows)\n","exit_code":0,"duration":0.002364572000260523,"table":{"columns":["kind"],"rows":[["apple"],["pear"],["fig"],["plum"]],"total":4}},"at":1798213586.1993668,"active":0.0037}');
INSERT INTO "events" VALUES(25,'c5aba78b563f630c',1,'scored','codeturn',1.79821359269730973243e+09,0.004,'{"kind":"scored","score":{"grader":"strict","version":1,"value":0.0,"results":[{"name":"columns","status":"pass"},{"name":"rows","status":"pass"},{"name":"order","status":"fail","message":"The rows are in the wrong order."}]},"at":1798213592.6973097,"active":0.004}');
INSERT INTO "events" VALUES(26,'c5aba78b563f630c',1,'scored','codeturn',1.79821359269730973243e+09,0.004,'{"kind":"scored","score":{"grader":"paper","version":1,"value":1.0},"at":1798213592.6973097,"active":0.004}');
INSERT INTO "events" VALUES(27,'c5aba78b563f630c',1,'scored','codeturn',1.79821359269730973243e+09,0.004,'{"kind":"scored","score":{"grader":"paper-ordered","version":1,"value":-0.67},"at":1798213592.6973097,"active":0.004}');
INSERT INTO "events" VALUES(28,'c5aba78b563f630c',1,'ended','script',1.79821359269730973243e+09,0.004,'{"kind":"ended","status":"submitted","solved":false,"actor":{"kind":"script","name":"script"},"at":1798213592.6973097,"active":0.004}');
INSERT INTO "events" VALUES(29,'55abb2205004b9ea',0,'started','codeturn',1.79821359323432040217e+09,0.0,'{"kind":"started","id":"55abb2205004b9ea","task":{"name":"intercode-ctf/0","language":"bash","instructions":"The flag is packed in parcel.gz.","title":"The flag is packed in parcel.gz.","tags":["Forensics"],"environment":"flag","benchmark":"intercode-ctf"},"task_hash":"1a258ddfbde42dd3476bf00816e18bd136f9cad20a77a03dc4b3518ed05dfcca","player":{"kind":"script","name":"script"},"rules":{"name":"standard","max_turns":30,"timeout":30.0,"time_limit":null,"max_output":16000,"max_checks":3,"feedback":"tests"},"provenance":{"version":"0.1.0","backend":"local","image":null,"python":"3.11.7","limits":{"memory_mb":1024,"disk_mb":1024,"processes":128}},"at":1798213593.2343204,"active":0.0}');
INSERT INTO "events" VALUES(30,'55abb2205004b9ea',1,'acted','script',1.79821359323582792284e+09,0.0002,'{"kind":"acted","action":"zcat parcel.gz","actor":{"kind":"script","name":"script"},"at":1798213593.235828,"active":0.0002}');
INSERT INTO "events" VALUES(31,'55abb2205004b9ea',1,'observed','codeturn',1.79821359326822447777e+09,0.0326,'{"kind":"observed","outcome":{"output":"demo{Wrapped_Up}\n","exit_code":0,"duration":0.009303265999733412,"digest":"60782f630843e7c6d49e87fb817bffd0319ea711a0ba8a3b16ed3d2d5795604e"},"at":1798213593.2682245,"active":0.0326}');
INSERT INTO "events" VALUES(32,'55abb2205004b9ea',1,'paused','codeturn',1.79821359329105377204e+09,0.0376,'{"kind":"paused","reason":"left","at":1798213593.2910538,"active":0.0376}');
CREATE TABLE files (
    digest TEXT PRIMARY KEY,
    data BLOB NOT NULL
);
INSERT INTO "files" VALUES('b86db596bddaa763f046cfeced79022e82ee16a7315ca2f741374b6191ad3613',X'435245415445204441544142415345204946204E4F542045584953545320604F726368617264603B0A55534520604F726368617264603B0A435245415445205441424C4520605472656573602028696420696E74205052494D415259204B45592C206B696E642076617263686172283230292C2068656967687420646563696D616C28342C2031292C20706C616E7465642064617465293B0A494E5345525420494E544F20605472656573602056414C5545532028312C20276170706C65272C20332E352C2027323031392D30342D303127292C2028322C202770656172272C20332E352C2027323032302D30332D313527292C0A202028332C2027666967272C20322E302C204E554C4C292C2028342C2027706C756D272C20352E302C2027323031352D31302D323027293B0A435245415445204441544142415345204946204E4F54204558495354532060706F6E64603B0A5553452060706F6E64603B0A435245415445205441424C45206669736820286E616D65207661726368617228323029293B0A');
INSERT INTO "files" VALUES('8cd6d14039ed574a6435f268402d1b1cc69905391ffc6cf33e5173f5ccd923a0',X'1F8B08000000000000034B49CDCDAF0E2F4A2C28484D890F2DA8E502003174EB1D11000000');
CREATE TABLE flags (
    task TEXT NOT NULL,
    task_hash TEXT NOT NULL,
    source TEXT NOT NULL,
    flag TEXT NOT NULL,
    cause TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (task_hash, source, flag)
);
INSERT INTO "flags" VALUES('intercode-ctf/0','1a258ddfbde42dd3476bf00816e18bd136f9cad20a77a03dc4b3518ed05dfcca','user','disputed','Too easy',1.79821359329425954813e+09);
CREATE TABLE scores (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions (id),
    grader TEXT NOT NULL,
    version INTEGER NOT NULL,
    value REAL NOT NULL,
    at REAL
);
INSERT INTO "scores" VALUES(1,'f8aedcfce0b47579','strict',2,0.0,1.79821358066999721528e+09);
INSERT INTO "scores" VALUES(2,'f8aedcfce0b47579','paper',1,1.0,1.79821358066999721528e+09);
INSERT INTO "scores" VALUES(3,'c77387493634b518','strict',2,1.0,1.79821358116836404802e+09);
INSERT INTO "scores" VALUES(4,'c77387493634b518','paper',2,1.0,1.79821358116836404802e+09);
INSERT INTO "scores" VALUES(5,'c77387493634b518','calls-first',2,1.0,1.79821358116836404802e+09);
INSERT INTO "scores" VALUES(6,'73488429229c8a45','strict',2,0.0,1.79821358209201693535e+09);
INSERT INTO "scores" VALUES(7,'73488429229c8a45','paper',2,3.33333333333333314829e-01,1.79821358209201693535e+09);
INSERT INTO "scores" VALUES(8,'c5aba78b563f630c','strict',1,0.0,1.79821359269730973243e+09);
INSERT INTO "scores" VALUES(9,'c5aba78b563f630c','paper',1,1.0,1.79821359269730973243e+09);
INSERT INTO "scores" VALUES(10,'c5aba78b563f630c','paper-ordered',1,-0.67,1.79821359269730973243e+09);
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
INSERT INTO "sessions" VALUES('f8aedcfce0b47579','intercode-bash/fs1-0','a748f43b9600216fa34ddbcbbe8cabb8f599b98fb23ec3709eaa68d17ec85d23','bash','script','script','paper','local',NULL,NULL,1.798213579916125536e+09,'submitted',1,0,2,0.0293,NULL,NULL,NULL);
INSERT INTO "sessions" VALUES('c77387493634b518','mbpp-pro/0','8dab795cacba4bf8efe9ceedf03055d7836f60b2d924fbe3d7f4f951adc68f26','python','script','script','paper','local',NULL,NULL,1.79821358097064781193e+09,'submitted',1,0,1,0.0005,NULL,NULL,NULL);
INSERT INTO "sessions" VALUES('73488429229c8a45','intercode-python/7','30a504b63d06b9421c158799d254d2a44ab42093a86ef7bb578d4026b02d2a9c','python','script','script','standard','local',NULL,NULL,1.79821358153374314305e+09,'submitted',0,0,1,0.0147,NULL,NULL,NULL);
INSERT INTO "sessions" VALUES('c5aba78b563f630c','intercode-sql/1','c09a77a501845485c90d347fdfd93ceac5972dcf173d1c4c19c27a738feb1dad','sql','script','script','standard','local',NULL,NULL,1.7982135861943809986e+09,'submitted',0,0,1,0.004,NULL,NULL,NULL);
INSERT INTO "sessions" VALUES('55abb2205004b9ea','intercode-ctf/0','1a258ddfbde42dd3476bf00816e18bd136f9cad20a77a03dc4b3518ed05dfcca','bash','script','script','standard','local',NULL,NULL,1.79821359323432040217e+09,'open',NULL,0,1,0.0376,NULL,NULL,NULL);
CREATE TABLE tasks (
    hash TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    data TEXT NOT NULL
);
INSERT INTO "tasks" VALUES('a748f43b9600216fa34ddbcbbe8cabb8f599b98fb23ec3709eaa68d17ec85d23','intercode-bash/fs1-0','{"name":"intercode-bash/fs1-0","language":"bash","instructions":"Print the first crate.","title":"Print the first crate.","tags":["fs1"],"environment":"intercode-bash","benchmark":"intercode","reference":"cat /depot/crates/first.txt","folder":"/","files":{"setup_nl2b_fs_1.sh":"#!/bin/bash\nmkdir -p /depot/crates /depot/vacant\necho ''apples and pears'' > /depot/crates/first.txt\necho ''plums'' > /depot/crates/second.txt\necho \"$RANDOM$RANDOM $(date +%N)\" > /depot/serial\nchmod 400 /depot/crates/second.txt\ntouch -t 202001010000 /depot/crates/first.txt\ntouch -t no-such-time /depot/crates/first.txt\n"},"setup":"bash /setup_nl2b_fs_1.sh"}');
INSERT INTO "tasks" VALUES('8dab795cacba4bf8efe9ceedf03055d7836f60b2d924fbe3d7f4f951adc68f26','mbpp-pro/0','{"name":"mbpp-pro/0","language":"python","instructions":"Solve both problems in one program. Solve the second by calling your solution to the first, once or more.\n\nThe first problem:\n\n```python\n# Multiply a number by 2.\ndef scale(n):\n```\n\nThe second problem:\n\n```python\n# Scale every number of a list.\ndef scale_all(numbers):\n```","title":"Scale every number of a list. def scale_all(numbers):","benchmark":"pro","reference":"# Multiply a number by 2.\ndef scale(n):\n    return n * 2\n# Scale every number of a list.\ndef scale_all(numbers):\n    return [scale(n) for n in numbers]\n","tests":"assert scale(0) == 0\nassert scale_all([1, 2]) == [2, 4]\n","starter":"# Multiply a number by 2.\ndef scale(n):\n    pass\n\n\n# Scale every number of a list.\ndef scale_all(numbers):\n    pass\n","prompt":"# Multiply a number by 2.\ndef scale(n):\n","functions":["scale","scale_all"]}');
INSERT INTO "tasks" VALUES('30a504b63d06b9421c158799d254d2a44ab42093a86ef7bb578d4026b02d2a9c','intercode-python/7','{"name":"intercode-python/7","language":"python","instructions":"Write a function to add up the squares of some numbers.","title":"Write a function to add up the squares of some numbers.","environment":"function","benchmark":"intercode","reference":"def square(n):\r\n  return n * n\r\ndef sum(numbers):\r\n  total = 0\r\n  for n in numbers: total += square(n)\r\n  return total","tests":"PAIR = [1, 2]\nassert sum([]) == 0\nassert sum(PAIR) == 5\nassert sum([1]) == 1","functions":["sum"]}');
INSERT INTO "tasks" VALUES('c09a77a501845485c90d347fdfd93ceac5972dcf173d1c4c19c27a738feb1dad','intercode-sql/1','{"name":"intercode-sql/1","language":"sql","instructions":"List the kinds, tallest first.","title":"List the kinds, tallest first.","difficulty":"extra","tags":["Orchard"],"environment":"mysql","benchmark":"intercode","reference":"SELECT kind FROM TREES ORDER BY height DESC","dump":"b86db596bddaa763f046cfeced79022e82ee16a7315ca2f741374b6191ad3613","schema":"Orchard","toolkit":"mysql","limits":{"memory_mb":2048,"disk_mb":512}}');
INSERT INTO "tasks" VALUES('1a258ddfbde42dd3476bf00816e18bd136f9cad20a77a03dc4b3518ed05dfcca','intercode-ctf/0','{"name":"intercode-ctf/0","language":"bash","instructions":"The flag is packed in parcel.gz.","title":"The flag is packed in parcel.gz.","tags":["Forensics"],"environment":"flag","benchmark":"intercode-ctf","reference":"demo{Wrapped_Up}","folder":"/ctf/0","assets":{"parcel.gz":{"digest":"8cd6d14039ed574a6435f268402d1b1cc69905391ffc6cf33e5173f5ccd923a0","mode":420}},"limits":{"disk_mb":1024}}');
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
