//! Hands things from the program's threads to the background thread.
//!
//! A thread can crash anywhere, also inside `malloc`, and the trace must still be written. So there is no
//! lock, and the reader neither allocates nor frees: what it is done with is freed by the next sender.

use std::iter;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

struct Node<T> {
    value: T,
    next: *mut Node<T>,
}

/// Nodes are only taken all at once, and then belong to the taker.
struct Stack<T>(AtomicPtr<Node<T>>);

impl<T> Stack<T> {
    /// # Safety
    /// `node` must come from a box, and be the caller's to give away.
    unsafe fn push(&self, node: NonNull<Node<T>>) {
        let _ = self.0.fetch_update(Release, Relaxed, |top| {
            // SAFETY: nobody else sees the node before the update succeeds.
            unsafe { (*node.as_ptr()).next = top };
            Some(node.as_ptr())
        });
    }

    /// Oldest first. Each node's link has been read by the time that it is yielded.
    fn take(&self) -> impl Iterator<Item = NonNull<Node<T>>> + Clone {
        let (mut rest, mut oldest) = (self.0.swap(ptr::null_mut(), Acquire), ptr::null_mut());
        while !rest.is_null() {
            let node = rest;
            // SAFETY: the swap has made these nodes ours.
            rest = unsafe { ptr::replace(&raw mut (*node).next, oldest) };
            oldest = node;
        }
        // SAFETY: as above.
        iter::successors(NonNull::new(oldest), |node| NonNull::new(unsafe { node.as_ref().next }))
    }
}

/// For statics: what is left in one is never freed.
pub struct Mailbox<T: Send> {
    waiting: Stack<T>,
    spent: Stack<T>,
}

impl<T: Send> Mailbox<T> {
    pub const fn new() -> Self {
        Self {
            waiting: Stack(AtomicPtr::new(ptr::null_mut())),
            spent: Stack(AtomicPtr::new(ptr::null_mut())),
        }
    }

    pub fn send(&self, value: T) {
        self.free_spent();
        let node = Box::leak(Box::new(Node { value, next: ptr::null_mut() }));
        // SAFETY: it is a new box.
        unsafe { self.waiting.push(node.into()) };
    }

    pub fn free_spent(&self) {
        // SAFETY: every node comes from a box, and these are ours.
        self.spent.take().for_each(|node| drop(unsafe { Box::from_raw(node.as_ptr()) }));
    }

    /// Takes out everything, oldest first.
    pub fn receive(&self, read: impl FnOnce(&mut dyn Iterator<Item = &T>)) {
        let nodes = self.waiting.take();
        // SAFETY: the nodes are ours until they are pushed, which is after `read` has returned.
        unsafe {
            read(&mut nodes.clone().map(|node| &node.as_ref().value));
            nodes.for_each(|node| self.spent.push(node));
        }
    }

    /// Visits everything, oldest first, and takes out what is not to be kept.
    pub fn retain(&self, mut keep: impl FnMut(&mut T) -> bool) {
        for mut node in self.waiting.take() {
            // SAFETY: the node is ours until it is pushed.
            unsafe { if keep(&mut node.as_mut().value) { &self.waiting } else { &self.spent }.push(node) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_senders_mail_arrives_once_and_in_order() {
        static MAIL: Mailbox<(usize, u32)> = Mailbox::new();
        let mut counts = [0; 3];
        std::thread::scope(|scope| {
            for sender in 0..3 {
                scope.spawn(move || (0..10_000).for_each(|number| MAIL.send((sender, number))));
            }
            while counts != [10_000; 3] {
                MAIL.receive(|mail| {
                    for &(sender, number) in mail {
                        assert_eq!(number, counts[sender]);
                        counts[sender] += 1;
                    }
                });
                std::thread::yield_now();
            }
        });
    }
}
