eventfuzz::target!(hyper_example::Server);
