"""Speed, each row beside the first release or a peer in the same run. Start it with: make bench"""
