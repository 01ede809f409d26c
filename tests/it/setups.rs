//! The whole loop, in each unusual way of setting up a repository or reaching its remote.

mod clones;
mod content;
mod formats;
mod layouts;
mod servers;
mod transports;
mod whole_loop;
