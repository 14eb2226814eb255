eventfuzz::target!(eventfuzz::kit::Differential<httparse_example::Spellings>);
