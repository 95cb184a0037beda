unsafe extern "C" {
    safe fn probe();
}

fn exchange() {
    probe(); // the call
}

fn main() {
    exchange();
}
