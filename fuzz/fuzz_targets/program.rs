eventfuzz::target!(models::program::Harness);
