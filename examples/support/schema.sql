create table messages (
    id serial primary key,
    customer text not null,
    role text not null,
    content text not null
);

create table tickets (
    id serial primary key,
    customer text not null,
    order_id text not null,
    summary text not null,
    priority text not null,
    opened_at timestamptz not null default now()
);
