eventfuzz::target!(models::command::Harness);
