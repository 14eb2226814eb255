eventfuzz::target!(hyper_example::Respelled);
