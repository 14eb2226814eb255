eventfuzz::target!(models::transaction_sequence::Harness);
