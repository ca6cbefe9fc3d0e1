//! A checkpoint on disk: a line that says what wrote it, a body, and a checksum of both.
//!
//! A new one is written beside the old, synced, and only then renamed. So the path has a whole
//! checkpoint at every moment. The search goes on while another thread waits for the disk.

use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::Hasher;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use twox_hash::XxHash64;

use super::lock::Lock;
use crate::base::{Error, VERSION, printable};

const OPENING: &str = "Tiebreak checkpoint, ";

/// Raise it with every change to what a store, a frontier or any other part saves.
const FORMAT: u32 = 3;

const MAX_LINE: u64 = 200;
const BUFFER: usize = 1 << 18;
const CHECKSUM_LEN: u64 = size_of::<u64>() as u64;

/// Tables are saved as they lie in memory, so no other version or processor can read them.
fn version() -> String {
    format!("version {VERSION}, format {FORMAT}, {}", std::env::consts::ARCH)
}

enum Commit {
    Running(JoinHandle<io::Result<()>>),
    /// The system refused a thread.
    Done(io::Result<()>),
}

pub(super) struct CheckpointFile {
    /// As the user gave it.
    pub name: PathBuf,
    /// With links followed, and independent of the working folder.
    path: PathBuf,
    draft: PathBuf,
    committing: Option<Commit>,
    _lock: Lock,
}

impl CheckpointFile {
    /// Also shows, before any long work, that the folder can be written.
    pub fn claim(name: &Path) -> Result<Self, Error> {
        let failed = |source| Error::Io { path: name.into(), source };
        let path = name.canonicalize().or_else(|_| std::path::absolute(name)).map_err(failed)?;
        let refuse = |why: &str| Error::Usage(format!("the checkpoint {} {why}", name.display()));
        if fs::metadata(&path).is_ok_and(|found| !found.is_file()) {
            return Err(refuse("is not a regular file: give the name of one"));
        }
        let beside = |suffix: &str| {
            let parts = [".".as_ref(), path.file_name().unwrap_or_default(), suffix.as_ref()];
            path.with_file_name(OsString::from_iter(parts))
        };
        let lock = Lock::take(beside(".lock")).map_err(failed)?;
        let _lock = lock.ok_or_else(|| refuse("is in use by another search"))?;
        let draft = beside(".part");
        _ = fs::remove_file(&draft);
        Ok(Self { name: name.into(), path, draft, committing: None, _lock })
    }

    /// The error for a file that must be left alone.
    pub fn refuse(&self, why: &str) -> Error {
        let fix = "It is left as it is: give another path, or delete it to start again";
        Error::Usage(format!("the checkpoint {} {why}. {fix}", self.name.display()))
    }

    pub fn failure(&self, source: io::Error) -> Error {
        Error::Io { path: self.name.clone(), source }
    }

    /// The body, once all of the file has been verified. An empty file counts as none.
    pub fn read(&self) -> Result<Option<BufReader<File>>, Error> {
        let failed = |source| self.failure(source);
        let file = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened.map_err(failed)?,
        };
        let len @ 1.. = file.metadata().map_err(failed)?.len() else { return Ok(None) };
        let (mut input, mut line) = (BufReader::with_capacity(BUFFER, file), Vec::new());
        input.by_ref().take(MAX_LINE).read_until(b'\n', &mut line).map_err(failed)?;
        let text = String::from_utf8_lossy(&line);
        let Some(maker) = text.strip_prefix(OPENING) else {
            return Err(self.refuse("is damaged, or is not a checkpoint at all"));
        };
        if let Some(maker) = maker.strip_suffix('\n').filter(|&maker| maker != version()) {
            let (maker, own) = (printable(maker), version());
            return Err(
                self.refuse(&format!("is of another version: it has {maker}, and this is {own}"))
            );
        }
        if !is_intact(&mut input, len).map_err(failed)? {
            return Err(self.refuse("is damaged: its contents do not match its checksum"));
        }
        input.seek(SeekFrom::Start(line.len() as u64)).map_err(failed)?;
        Ok(Some(input))
    }

    /// Writes a new checkpoint. It is in place once [`wait`](Self::wait) has succeeded, which must
    /// be called before the next.
    pub fn write(&mut self, body: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let (draft, path) = (self.draft.clone(), self.path.clone());
        let discard = |_: &io::Error| _ = fs::remove_file(&self.draft);
        let file = self.write_draft(body).inspect_err(discard)?;
        let copy = file.try_clone().inspect_err(discard)?;
        self.committing =
            Some(match thread::Builder::new().spawn(move || commit(&copy, &draft, &path)) {
                Ok(thread) => Commit::Running(thread),
                Err(_) => Commit::Done(commit(&file, &self.draft, &self.path)),
            });
        Ok(())
    }

    fn write_draft(&self, body: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<File> {
        let file = File::create_new(&self.draft)?;
        if let Ok(old) = fs::metadata(&self.path) {
            _ = file.set_permissions(old.permissions());
        }
        let summed = Summed { inner: &file, hasher: XxHash64::default(), room: most_bytes() };
        let mut out = BufWriter::with_capacity(BUFFER, summed);
        writeln!(out, "{OPENING}{}", version())?;
        body(&mut out)?;
        let mut summed = out.into_inner().map_err(io::IntoInnerError::into_error)?;
        summed.write_all(&summed.hasher.finish().to_le_bytes())?;
        Ok(file)
    }

    pub fn is_busy(&self) -> bool {
        matches!(&self.committing, Some(Commit::Running(thread)) if !thread.is_finished())
    }

    /// Waits until the disk has the last checkpoint, if one is on its way.
    pub fn wait(&mut self) -> Option<io::Result<()>> {
        let panicked = |_| Err(io::Error::other("the thread that syncs it panicked"));
        Some(match self.committing.take()? {
            Commit::Running(thread) => thread.join().unwrap_or_else(panicked),
            Commit::Done(ending) => ending,
        })
    }

    pub fn remove(&mut self) -> io::Result<()> {
        self.wait();
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}

impl Drop for CheckpointFile {
    fn drop(&mut self) {
        self.wait();
    }
}

fn is_intact(input: &mut BufReader<File>, len: u64) -> io::Result<bool> {
    let Some(summed_len) = len.checked_sub(CHECKSUM_LEN) else { return Ok(false) };
    let mut summed = Summed { inner: io::sink(), hasher: XxHash64::default(), room: u64::MAX };
    let mut checksum = [0; CHECKSUM_LEN as usize];
    input.rewind()?;
    io::copy(&mut input.take(summed_len), &mut summed)?;
    input.read_exact(&mut checksum)?;
    Ok(summed.hasher.finish().to_le_bytes() == checksum)
}

fn commit(file: &File, draft: &Path, path: &Path) -> io::Result<()> {
    let renamed = file.sync_all().and_then(|()| fs::rename(draft, path));
    renamed.inspect_err(|_| _ = fs::remove_file(draft))?;
    // Not every system can sync a folder. After a power cut, the old checkpoint may then be back.
    _ = path.parent().map(|folder| File::open(folder)?.sync_all());
    Ok(())
}

/// Sums what passes through it.
struct Summed<W> {
    inner: W,
    hasher: XxHash64,
    room: u64,
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A piece that has just been written is still in the cache when it is summed.
        let piece = &bytes[..bytes.len().min(BUFFER)];
        if piece.len() as u64 > self.room {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let len = self.inner.write(piece)?;
        self.hasher.write(&piece[..len]);
        self.room -= len as u64;
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// The limit on the size of a file. The system kills a process that writes past it.
#[cfg(unix)]
fn most_bytes() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is a valid place for the result.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    u128::from(limit.rlim_cur) as u64
}

#[cfg(not(unix))]
fn most_bytes() -> u64 {
    u64::MAX
}
