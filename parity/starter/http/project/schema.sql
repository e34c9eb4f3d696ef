create table messages (id integer primary key, session text not null, message text not null);
