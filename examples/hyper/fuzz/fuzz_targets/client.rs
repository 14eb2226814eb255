eventfuzz::target!(hyper_example::Client);
