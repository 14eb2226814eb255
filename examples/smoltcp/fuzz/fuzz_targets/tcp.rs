eventfuzz::target!(smoltcp_example::Tcp);
