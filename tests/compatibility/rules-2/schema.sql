create table refunds (id integer primary key, state text);
