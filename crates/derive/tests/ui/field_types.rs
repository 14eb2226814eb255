use eventfuzz::Event;

#[derive(Event)]
enum Ev {
    Dial { address: std::net::SocketAddr },
}

#[derive(Event)]
struct Counted(#[event(max_len = 3)] u8);

fn main() {}
