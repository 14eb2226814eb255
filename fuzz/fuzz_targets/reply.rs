eventfuzz::target!(models::reply::Harness);
