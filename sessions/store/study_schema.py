"""The tables of human studies, as the third migration makes them.

docs/log-studies.md describes them. None has a foreign key to `sessions`: a session names its
assignment, in `work`, so one write makes both the session and the link.
"""

STUDY_TABLES = """
CREATE TABLE designs (
    study TEXT NOT NULL,
    version INTEGER NOT NULL,
    hash TEXT NOT NULL,
    data TEXT NOT NULL,
    reason TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (study, version)
);
CREATE TABLE participants (
    pseudonym TEXT PRIMARY KEY,
    study TEXT NOT NULL,
    code_hash TEXT NOT NULL UNIQUE,
    scripted INTEGER NOT NULL,
    remote INTEGER NOT NULL,
    invited_at REAL NOT NULL,
    dropped_at REAL,
    finished_at REAL,
    completion_code TEXT
);
CREATE TABLE consents (
    participant TEXT NOT NULL REFERENCES participants (pseudonym) ON DELETE CASCADE,
    version INTEGER NOT NULL,
    agreed INTEGER NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (participant, at)
);
CREATE TABLE assignments (
    participant TEXT NOT NULL REFERENCES participants (pseudonym) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    work TEXT NOT NULL UNIQUE,
    version INTEGER NOT NULL,
    task TEXT NOT NULL,
    condition TEXT NOT NULL,
    practice INTEGER NOT NULL,
    at REAL NOT NULL,
    skipped_at REAL,
    PRIMARY KEY (participant, position),
    UNIQUE (participant, task)
);
CREATE TABLE answers (
    participant TEXT NOT NULL REFERENCES participants (pseudonym) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    question TEXT NOT NULL,
    value,
    version INTEGER NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (participant, position, question)
);
CREATE TABLE exclusions (
    study TEXT NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    excluded INTEGER NOT NULL,
    reason TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (study, subject, at)
);
CREATE TABLE withdrawals (
    pseudonym_hash TEXT PRIMARY KEY,
    code_hash TEXT NOT NULL,
    study TEXT NOT NULL,
    scripted INTEGER NOT NULL,
    at REAL NOT NULL
);
CREATE VIEW placements AS
SELECT sessions.id AS session, participants.study, participant, scripted, position, version,
       assignments.task, condition, practice
FROM assignments
JOIN participants ON participants.pseudonym = assignments.participant
JOIN sessions ON sessions.work = assignments.work;
"""
