-- A wholesaler that supplies cafes. The data is invented.
CREATE TABLE categories (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    parent_id INTEGER REFERENCES categories (id)
);
CREATE TABLE products (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    category_id INTEGER REFERENCES categories (id),
    price_cents INTEGER NOT NULL,
    stock INTEGER NOT NULL,
    reorder_level INTEGER,
    discontinued_on TEXT
);
CREATE TABLE customers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    town TEXT NOT NULL
);
CREATE TABLE order_states (
    code TEXT PRIMARY KEY,
    meaning TEXT NOT NULL
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers (id),
    placed_on TEXT NOT NULL,
    state TEXT NOT NULL REFERENCES order_states (code)
);
CREATE TABLE order_lines (
    order_id INTEGER NOT NULL REFERENCES orders (id),
    product_id INTEGER NOT NULL REFERENCES products (id),
    quantity INTEGER NOT NULL,
    unit_price_charged_cents INTEGER NOT NULL,
    PRIMARY KEY (order_id, product_id)
);

INSERT INTO categories VALUES
    (1, 'Drinks', NULL),
    (2, 'Equipment', NULL),
    (3, 'Coffee', 1),
    (4, 'Tea', 1),
    (5, 'Single origin', 6),
    (6, 'Beans', 3),
    (7, 'Green tea', 4),
    (8, 'Filters', 2),
    (9, 'Grinders', 2),
    (10, 'Gifts', NULL);
INSERT INTO products VALUES
    (1, 'House blend', 6, 950, 40, 25, NULL),
    (2, 'Highland roast', 5, 1480, 12, 15, NULL),
    (3, 'Island roast', 5, 2100, 12, 12, NULL),
    (4, 'Instant coffee', 3, 520, 3, 10, '2024-01-31'),
    (5, 'Breakfast tea', 4, 640, 55, 20, NULL),
    (6, 'Sencha', 7, 1000, 0, 8, NULL),
    (7, 'Apple tea', 4, 640, 7, NULL, NULL),
    (8, 'Paper filters', 8, 310, 90, 100, NULL),
    (9, 'Steel filter', 8, 1250, 6, 5, NULL),
    (10, 'Kettle', 2, 4590, 2, 4, '2023-11-15'),
    (11, 'Sugar sticks', NULL, 99, 200, 50, NULL),
    (12, 'Cocoa', 1, 780, 18, 10, NULL);
INSERT INTO customers VALUES
    (1, 'Corner Cafe', 'Oakford'),
    (2, 'The Daily Cup', 'Elmwick'),
    (3, 'Station Buffet', 'Stonebridge'),
    (4, 'Corner Cafe', 'Bell Harbour'),
    (5, 'Library Tearoom', 'Oakford'),
    (6, 'Ferry Kiosk', 'Bell Harbour'),
    (7, 'Park Pavilion', 'Elmwick');
INSERT INTO order_states VALUES
    ('N', 'new'),
    ('D', 'dispatched'),
    ('C', 'delivered'),
    ('X', 'cancelled');
INSERT INTO orders VALUES
    (1, 1, '2023-12-04', 'C'),
    (2, 2, '2023-12-29', 'C'),
    (3, 3, '2024-01-08', 'C'),
    (4, 1, '2024-01-19', 'X'),
    (5, 4, '2024-01-31', 'C'),
    (6, 6, '2024-02-02', 'X'),
    (7, 2, '2024-02-14', 'D'),
    (8, 1, '2024-03-01', 'C'),
    (9, 3, '2024-03-22', 'D'),
    (10, 2, '2024-12-02', 'C'),
    (11, 7, '2024-12-10', 'N'),
    (12, 1, '2024-12-11', 'N');
INSERT INTO order_lines VALUES
    (1, 1, 10, 900), (1, 8, 5, 310),
    (2, 4, 6, 520), (2, 5, 3, 615),
    (3, 1, 4, 900), (3, 2, 2, 1480), (3, 11, 7, 99),
    (4, 3, 5, 2100),
    (5, 1, 4, 900),
    (6, 12, 8, 780),
    (7, 6, 3, 1000), (7, 9, 1, 1250),
    (8, 2, 3, 1399), (8, 7, 2, 640),
    (9, 1, 12, 950),
    (10, 3, 1, 2100), (10, 12, 5, 745),
    (11, 5, 4, 640),
    (12, 8, 10, 310);
