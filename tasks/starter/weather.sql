-- A network of weather stations. The data is invented.
CREATE TABLE regions (
    code TEXT PRIMARY KEY,
    name TEXT NOT NULL
);
CREATE TABLE sites (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    region TEXT NOT NULL REFERENCES regions (code),
    elevation_m INTEGER NOT NULL,
    closed_on TEXT
);
CREATE TABLE units (
    code TEXT PRIMARY KEY,
    quantity TEXT NOT NULL,
    description TEXT NOT NULL
);
CREATE TABLE sensors (
    id INTEGER PRIMARY KEY,
    site_id INTEGER NOT NULL REFERENCES sites (id),
    unit TEXT NOT NULL REFERENCES units (code)
);
CREATE TABLE quality_flags (
    flag INTEGER PRIMARY KEY,
    meaning TEXT NOT NULL,
    usable INTEGER NOT NULL CHECK (usable IN (0, 1))
);
CREATE TABLE readings (
    id INTEGER PRIMARY KEY,
    sensor_id INTEGER NOT NULL REFERENCES sensors (id),
    taken_at TEXT NOT NULL,
    value REAL,
    flag INTEGER NOT NULL REFERENCES quality_flags (flag)
);
CREATE TABLE battery_reports (
    id INTEGER PRIMARY KEY,
    sensor_id INTEGER NOT NULL REFERENCES sensors (id),
    reported_at TEXT NOT NULL,
    percent INTEGER
);

INSERT INTO regions VALUES ('R1', 'Coast'), ('R2', 'Uplands'), ('R3', 'Uplands Fringe');
INSERT INTO sites VALUES
    (1, 'Lighthouse', 'R1', 12, NULL),
    (2, 'High Pass', 'R2', 1340, NULL),
    (3, 'Reservoir', 'R2', 610, NULL),
    (4, 'Old Quarry', 'R2', 880, '2023-09-30'),
    (5, 'Orchard', 'R3', 240, NULL),
    (6, 'Radio Mast', 'R2', 1105, NULL),
    (7, 'Salt Marsh', 'R1', 2, '2022-04-01');
INSERT INTO units VALUES
    ('U1', 'temperature', 'degrees Celsius'),
    ('U2', 'temperature', 'degrees Fahrenheit'),
    ('U3', 'temperature', 'tenths of a degree Celsius'),
    ('U4', 'rainfall', 'millimetres'),
    ('U5', 'wind speed', 'knots');
INSERT INTO sensors VALUES
    (1, 1, 'U1'), (2, 1, 'U2'), (3, 1, 'U5'), (4, 2, 'U3'), (5, 3, 'U2'),
    (6, 3, 'U4'), (7, 5, 'U1'), (8, 6, 'U5'), (9, 4, 'U1');
INSERT INTO quality_flags VALUES
    (0, 'sensor fault', 0),
    (1, 'passed all checks', 1),
    (2, 'out of range', 0),
    (3, 'corrected', 1);
INSERT INTO readings VALUES
    (1, 9, '2023-03-10 12:00', 4.5, 1),
    (2, 1, '2024-02-29 18:00', 2.0, 1),
    (3, 1, '2024-03-01 00:00', 6.4, 1),
    (4, 1, '2024-03-12 12:00', 11.3, 1),
    (5, 1, '2024-03-20 12:00', 85.0, 2),
    (6, 1, '2024-03-31 18:00', 12.9, 3),
    (7, 2, '2024-03-15 06:00', 41.0, 1),
    (8, 3, '2024-03-15 06:00', 27.0, 1),
    (9, 4, '2024-03-02 06:00', -64, 1),
    (10, 4, '2024-03-16 12:00', 18, 3),
    (11, 4, '2024-03-17 12:00', NULL, 1),
    (12, 4, '2024-03-28 06:00', -21, 1),
    (13, 4, '2024-04-01 00:00', 55, 1),
    (14, 5, '2024-03-05 12:00', 44.6, 1),
    (15, 5, '2024-03-19 12:00', 0, 0),
    (16, 5, '2024-03-26 12:00', 50.0, 1),
    (17, 5, '2024-03-31 06:00', 35.6, 1),
    (18, 6, '2024-03-05 12:00', 14.2, 1),
    (19, 7, '2024-03-09 12:00', -99.0, 0),
    (20, 7, '2024-04-09 12:00', 13.1, 1),
    (21, 8, '2024-03-09 12:00', 33.0, 1);
INSERT INTO battery_reports VALUES
    (1, 1, '2024-03-01 06:00', 91),
    (2, 2, '2024-03-01 06:00', 78),
    (3, 1, '2024-03-15 06:00', 84),
    (4, 4, '2024-03-15 06:00', 40),
    (5, 2, '2024-03-29 06:00', 61),
    (6, 4, '2024-03-15 06:00', 39),
    (7, 5, '2024-02-10 06:00', 100),
    (8, 2, '2024-03-15 06:00', 70),
    (9, 1, '2024-03-29 06:00', NULL),
    (10, 4, '2024-03-01 06:00', 55),
    (11, 7, '2024-03-29 06:00', 12),
    (12, 7, '2024-03-29 06:00', 12);
