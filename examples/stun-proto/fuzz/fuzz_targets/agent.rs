eventfuzz::target!(stun_proto_example::Agent);
