CREATE DATABASE IF NOT EXISTS `Orchard`;
USE `Orchard`;
CREATE TABLE `Trees` (id int PRIMARY KEY, kind varchar(20), height decimal(4, 1), planted date);
INSERT INTO `Trees` VALUES (1, 'apple', 3.5, '2019-04-01'), (2, 'pear', 3.5, '2020-03-15'),
  (3, 'fig', 2.0, NULL), (4, 'plum', 5.0, '2015-10-20');
CREATE DATABASE IF NOT EXISTS `pond`;
USE `pond`;
CREATE TABLE fish (name varchar(20));
