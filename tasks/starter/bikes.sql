-- A town's hire bikes. The data is invented.
CREATE TABLE stations (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    docks INTEGER NOT NULL
);
CREATE TABLE drives (
    code INTEGER PRIMARY KEY,
    description TEXT NOT NULL
);
CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    drive INTEGER NOT NULL REFERENCES drives (code)
);
CREATE TABLE bikes (
    id INTEGER PRIMARY KEY,
    model_id INTEGER NOT NULL REFERENCES models (id)
);
CREATE TABLE trips (
    id INTEGER PRIMARY KEY,
    bike_id INTEGER NOT NULL REFERENCES bikes (id),
    rider TEXT,
    started_at TEXT NOT NULL,
    start_station_id INTEGER NOT NULL REFERENCES stations (id),
    end_station_id INTEGER REFERENCES stations (id)
);

INSERT INTO stations VALUES
    (1, 'Town Hall', 20),
    (2, 'Quayside', 12),
    (3, 'University', 30),
    (4, 'Old Mill', 8),
    (5, 'Hospital', 16),
    (6, 'Hill Park', 10),
    (7, 'Stadium', 24);
INSERT INTO drives VALUES (1, 'pedal only'), (2, 'electric');
INSERT INTO models VALUES
    (1, 'Commuter', 1),
    (2, 'Breeze', 2),
    (3, 'Spark', 1),
    (4, 'Hauler', 2);
INSERT INTO bikes VALUES (11, 1), (12, 2), (13, 3), (14, 4), (15, 1);
INSERT INTO trips VALUES
    (1, 11, 'u17', '2024-04-28 08:05', 1, 3),
    (2, 12, 'u23', '2024-04-28 09:30', 2, 1),
    (3, 11, 'u17', '2024-04-29 08:10', 3, 4),
    (4, 13, 'u31', '2024-04-29 12:00', 5, 5),
    (5, 12, 'u17', '2024-04-30 07:55', 1, 3),
    (6, 11, 'u17', '2024-04-30 17:40', 2, 1),
    (7, 14, NULL, '2024-04-30 19:15', 6, 2),
    (8, 13, 'u17', '2024-05-01 08:00', 5, 6),
    (9, 12, 'u23', '2024-05-02 10:20', 3, NULL),
    (10, 14, 'u31', '2024-05-02 14:45', 2, 2),
    (11, 11, 'u17', '2024-05-04 08:05', 1, 1),
    (12, 12, 'u23', '2024-05-03 11:00', 4, 1),
    (13, 13, NULL, '2024-05-03 16:30', 3, 4),
    (14, 14, 'u31', '2024-05-05 09:10', 1, 5),
    (15, 11, 'u23', '2024-05-06 07:45', 2, 3),
    (16, 13, 'u31', '2024-05-06 18:20', 4, NULL),
    (17, 12, 'u23', '2024-05-07 07:50', 1, 3),
    (18, 15, 'u42', '2024-05-07 13:00', 7, 4),
    (19, 11, 'u31', '2024-05-04 15:25', 1, 2),
    (20, 15, 'u42', '2024-05-07 06:30', 6, 3),
    (21, 15, 'u08', '2024-05-08 09:00', 4, 7);
